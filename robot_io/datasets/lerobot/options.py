"""What the user chooses about an export."""

from dataclasses import dataclass
from typing import Literal, get_args

Extra = Literal["velocity", "effort", "tool_pose", "depth", "force_samples"]
EXTRAS: tuple[Extra, ...] = get_args(Extra)


@dataclass(frozen=True)
class Options:
    """Those that decide what is in a dataset."""

    fps: int | None = None
    units: str = "si"
    action: str = "command"
    cartesian: bool = False
    """An arm's action is its tool's pose."""
    add: tuple[Extra, ...] = ()
    omit: tuple[str, ...] = ()
    """Features, devices or joints. They may have wildcards."""
    task: str = ""
    include_poor: bool = False


@dataclass(frozen=True)
class Execution:
    """Those that decide only how it is made."""

    append: bool = False
    workers: int | None = None
    cluster: str | None = None
