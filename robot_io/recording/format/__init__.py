"""What a bag holds, and where it is kept."""
