"""Private. Writes and reads LeRobot's datasets, without LeRobot."""
