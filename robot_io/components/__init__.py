"""Private. The parts of a running station, free of ROS and of the wall clock."""
