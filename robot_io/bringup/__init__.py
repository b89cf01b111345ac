"""Finds, calibrates and checks hardware."""
