"""Guesses a first station file from a robot's model, for `robot-io init`."""
