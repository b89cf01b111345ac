"""Fits cameras and objects to recorded images, by the edges of the rendered twin."""
