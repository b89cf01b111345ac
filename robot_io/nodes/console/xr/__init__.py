"""The page for headsets and phones, and what it sends and is sent."""
