"""The keys of a station file."""
