"""Private. Exports episodes as a LeRobotDataset v3."""
