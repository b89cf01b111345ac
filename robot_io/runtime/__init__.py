"""Starts and stops a station, in lockstep or as supervised processes."""
