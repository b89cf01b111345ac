"""Replays a recording in the simulator."""
