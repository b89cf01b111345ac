"""Packages that only some commands and drivers need. Private."""

import contextlib
import importlib.util
import shlex
import sys
from collections.abc import Iterator

from robot_io.errors import InputError


def require(module: str, package: str, command: str) -> None:
    """Raises InputError, with the line that installs `package`, if `module` is missing."""
    if importlib.util.find_spec(module) is None:
        python = shlex.quote(sys.executable)
        raise InputError(f"{command} needs {package}. Run: {python} -m pip install {package}")


@contextlib.contextmanager
def hiding_jax() -> Iterator[None]:
    """For importing mink, whose qpsolvers imports any JAX that is installed.

    That would stall a control loop for half a second, for a solver that nothing here uses.
    """
    if "jax" in sys.modules:
        yield
        return
    sys.modules["jax"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["jax"]
