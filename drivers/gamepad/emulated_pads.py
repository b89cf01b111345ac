"""Real pads, as the kernel presents them: their codes, and what each of them is."""

from typing import NamedTuple


class Pad(NamedTuple):
    """One model of pad. `axes` and `keys` give each code's control, or "" for an unused code."""

    name: str
    vendor: str
    axes: dict[int, str]
    keys: dict[int, str]


def _from(first: int, controls: str) -> dict[int, str]:
    """Gives consecutive codes to the controls. A dash is an unused code."""
    return {first + n: control.strip("-") for n, control in enumerate(controls.split())}


_HAT = _from(0x10, "cross_x cross_y")
_USUAL_AXES = _from(0, "left_x left_y lt right_x right_y rt")
_MIDDLE_KEYS = _from(0x13A, "back start guide ls rs")
_XPAD_KEYS = _from(0x130, "a b") | _from(0x133, "x y") | _from(0x136, "lb rb") | _MIDDLE_KEYS
_SONY_KEYS = _from(0x130, "a b") | _from(0x133, "y x") | _from(0x136, "lb rb - -") | _MIDDLE_KEYS

PADS = (
    Pad("Microsoft X-Box One pad", "045e", _USUAL_AXES | _HAT, _XPAD_KEYS),
    Pad(
        "Xbox Wireless Controller",
        "045e",
        _from(0, "left_x left_y right_x") | {5: "right_y"} | _from(9, "rt lt") | _HAT,
        _from(0x130, "a b - x y - lb rb - - back start guide ls rs"),
    ),
    Pad("DualSense Wireless Controller", "054c", _USUAL_AXES | _HAT, _SONY_KEYS),
    Pad(
        "Sony Interactive Entertainment Wireless Controller",  # under hid-generic
        "054c",
        _from(0, "left_x left_y right_x lt rt right_y") | _HAT,
        _from(0x130, "x a b y lb rb - - back start ls rs guide -"),
    ),
    Pad(
        "Xbox Wireless Controller",  # a One S with its first firmware
        "045e",
        _USUAL_AXES | _HAT,
        _from(0x130, "a b x y lb rb back start ls rs"),
    ),
    Pad(
        "Xbox 360 Wireless Receiver",
        "045e",
        _USUAL_AXES,
        _XPAD_KEYS | _from(0x2C0, "left right up down"),
    ),
    Pad(
        "Logitech Dual Action",
        "046d",
        _from(0, "left_x left_y right_x") | {5: "right_y"} | _HAT,
        _from(0x120, "x a b y lb rb - - back start ls rs"),
    ),
)
