"""The simulator, as a driver."""
