"""Private. Episodes as rosbag2 folders."""
