"""Requests between processes. It needs only the standard library, so an e-stop starts at once."""
