"""What the benchmarks compare robot_io with."""
