"""Reads, checks, edits and writes users' files."""
