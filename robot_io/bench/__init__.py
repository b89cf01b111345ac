"""Private. Measurements, each beside its baseline."""
