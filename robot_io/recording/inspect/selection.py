"""The one rule for which episodes an export takes. The console counts those as good."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from robot_io.recording.inspect.verdict import POOR

OTHER_LAYOUT = "Its set of joints, cameras and sensors does not match that of the first episode."
_NOT_EXPORTED = ("leader", "input")


def why_left_out(summary: Mapping[str, Any], include_poor: bool = False) -> str:
    """Empty if an export would take this episode by itself."""
    if summary["discarded"]:
        return "It was discarded. `robot-io label --restore` brings it back."
    if summary["verdict"] == POOR and not include_poor:
        return " ".join([*summary["reasons"][:3], "(--include-poor takes it.)"])
    if devices := summary.get("effort_controlled"):
        return f"{devices[0]} was commanded by effort, and actions are positions."
    if summary.get("actuated") == []:
        return "Its station has no actuated device, so it has no actions."
    return ""


def layout_of(devices: Mapping[str, Any]) -> str:
    """The same for episodes that fit into one dataset. `devices` is as a bag describes them."""
    shapes = {
        name: [device["kind"], sorted(device.get("joints", ())), device.get("size", (0, 0))]
        for name, device in devices.items()
        if device["kind"] not in _NOT_EXPORTED
    }
    return hashlib.sha256(msgspec.json.encode(shapes, order="sorted")).hexdigest()[:16]


def refusals(episodes: Iterable[tuple[str, str]]) -> list[str]:
    """Why each is left out, or "" if it is taken, given the `left_out` and `layout` of each.

    The first that is taken sets the layout for the rest.
    """
    reasons = []
    first = None
    for left_out, layout in episodes:
        if first is None and not left_out:
            first = layout
        reasons.append(left_out or ("" if layout == first else OTHER_LAYOUT))
    return reasons
