"""The `hardware` keys of an input that is a headset's controller, a tracked hand or a phone."""

from typing import Literal

from robot_io.files.validation import Section

DRIVER = "webxr"


class WebXr(Section):
    """A [headset or a phone](docs/headsets.md). The console serves it, on every backend."""

    driver: Literal["webxr"]
    """Selects this kind of input."""
    side: Literal["left", "right"] = "right"
    """Which of the operator's hands it is."""
    fingertips: dict[Literal["thumb", "index", "middle", "ring", "little"], str] = {}
    """The site or link at each fingertip of the `hand` that it drives. Default: found by name."""


def is_a_headset(entry: object) -> bool:
    hardware = getattr(entry, "hardware", None)
    is_input = getattr(entry, "kind", "") == "input"
    return is_input and isinstance(hardware, dict) and hardware.get("driver") == DRIVER
