"""Summaries and views of a bag."""
