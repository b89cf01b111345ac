"""Streams as ROS 2 topics, and samples as ROS messages."""
