"""What the Dynamixel and Feetech drivers, and their emulators, have in common."""
