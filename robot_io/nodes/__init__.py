"""Each node's logic, free of ROS and of the wall clock."""
