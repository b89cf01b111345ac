"""The arithmetic of a control tick, in C++: numbers in, numbers out. It decides nothing.

`_native.pyi` lists and explains what there is. Installing builds it, and `make` rebuilds it.
"""

from robot_io.kernel._native import *  # noqa: F403 - all that the stub lists
