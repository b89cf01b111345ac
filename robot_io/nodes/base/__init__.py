"""What all nodes build on."""
