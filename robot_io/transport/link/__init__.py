"""Encrypted packets between the hosts of a station."""
