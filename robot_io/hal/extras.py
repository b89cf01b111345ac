"""Packages that only some commands and drivers need. Private."""

import importlib.util
import shlex
import sys

from robot_io.errors import InputError


def require(module: str, package: str, command: str) -> None:
    """Raises InputError, with the line that installs `package`, if `module` is missing."""
    if importlib.util.find_spec(module) is None:
        python = shlex.quote(sys.executable)
        raise InputError(f"{command} needs {package}. Run: {python} -m pip install {package}")
