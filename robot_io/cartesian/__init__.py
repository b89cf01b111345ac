"""Turns targets for an arm's tool into targets for its joints."""
