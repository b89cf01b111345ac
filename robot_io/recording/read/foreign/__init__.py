"""Reads other people's bags as episodes."""
