"""Private. Aligns streams in time."""
