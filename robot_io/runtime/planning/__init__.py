"""Checks a launch before anything moves, and makes the run's plan."""
