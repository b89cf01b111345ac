"""`robot-io bringup`: takes a station from plugged in to trusted."""
