"""Private. Requests to a running station. It uses the standard library alone, to start at once."""
