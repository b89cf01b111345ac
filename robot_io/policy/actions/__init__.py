"""Turns a model's outputs into commands."""
