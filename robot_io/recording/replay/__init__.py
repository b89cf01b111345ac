"""Plays a bag's commands again, or runs a policy on its observations."""
