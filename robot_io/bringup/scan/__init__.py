"""Finds the servos and cameras that are plugged in."""
