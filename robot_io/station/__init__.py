"""Private. From a YAML file to a validated station."""
