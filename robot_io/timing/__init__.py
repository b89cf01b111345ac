"""Private. Clocks and rates."""
