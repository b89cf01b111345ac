"""Private. Streams over shared memory, ROS 2 topics, or in one process."""
