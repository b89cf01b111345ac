"""Fits a robot's dynamics to its recordings."""
