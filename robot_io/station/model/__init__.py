"""The robot's model, from its URDF, xacro or MJCF file."""
