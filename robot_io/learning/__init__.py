"""Learns a policy from a task file's checks, in the simulator. Private: no node imports it."""
