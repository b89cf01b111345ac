"""The launch arguments. It needs only the standard library, so ROS's own Python can load it."""
