"""A validated station, as plain data."""
