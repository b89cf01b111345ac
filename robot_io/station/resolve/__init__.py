"""Turns the keys of a station file into a validated station."""
