"""The ROS services and actions of a running station."""
