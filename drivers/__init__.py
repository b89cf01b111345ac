"""The drivers that ship with robot_io. Private: choose them by name in a station file."""
