"""Private. The rclpy shells that run components in real time."""
