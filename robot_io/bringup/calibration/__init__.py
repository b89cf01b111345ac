"""Calibrates servos, cameras and payloads."""
