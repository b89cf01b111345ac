"""Datasets for training."""
