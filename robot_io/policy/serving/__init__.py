"""`policy serve`: a LeRobot checkpoint, run by its own Python, behind openpi's protocol."""
