"""Runs trials of a policy, and compares their results."""
