"""Drives arms and hands from the poses that a headset or a phone tracks."""
