"""Turns an operator's input into targets."""
