"""Private. Plans a run, and drives it in lockstep or as supervised processes."""
