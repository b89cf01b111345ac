"""Where the checkout is, and the files that tests share."""

from pathlib import Path

SUPPORT = Path(__file__).resolve().parent
ROOT = SUPPORT.parents[1]
PYTHONPATH = str(SUPPORT)
"""For a program that imports the tests' helpers."""
