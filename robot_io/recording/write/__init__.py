"""Writes bags."""
