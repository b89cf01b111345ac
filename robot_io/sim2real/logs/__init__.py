"""Measurements from bags and logs, and the delays in them."""
