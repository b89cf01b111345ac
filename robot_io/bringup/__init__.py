"""Private. Takes a station from plugged in to trusted: `robot-io bringup`."""
