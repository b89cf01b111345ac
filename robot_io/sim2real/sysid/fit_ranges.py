"""A fit's 95% intervals, as a station's `imperfections`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from robot_io.hal.device import Device
from robot_io.sim2real.sysid.fitting import NAMES, Fit
from robot_io.station.resolve.overlay import LONGEST_DELAY

_KEYS = {
    "kp_scale": "kp_scale",
    "kd_scale": "kd_scale",
    "saturation": "torque_scale",
    "damping": "damping_scale",
    "armature": "armature_scale",
    "friction": "friction_scale",
}
_WIDEST = 0.5  # what the data leave open must still give a robot that works


def shortest_delay(fit: Fit) -> float:
    return round(max(fit.delay - 2 * fit.delay_deviation, 0.0), 4)


def ranges_of(devices: Mapping[str, Device], fits: Mapping[str, Fit]) -> dict[str, Any]:
    """An imperfection can only add delay, so its range counts from `shortest_delay`."""
    return {"devices": {name: _of_device(devices[name], fit) for name, fit in fits.items()}}


def _of_device(device: Device, fit: Fit) -> dict[str, Any]:
    longest = min(fit.delay + 2 * fit.delay_deviation, LONGEST_DELAY)
    ranges: dict[str, Any] = {"actuation_delay": [0, round(longest - shortest_delay(fit), 4)]}
    # The data fix a joint's values relative to each other far better than their common scale.
    # Drawn each within its own interval, they would give robots that the recording rules out.
    gain = NAMES.index("kp_scale")
    deviations = {key: fit.ratio_deviations[NAMES.index(name)] for name, key in _KEYS.items()}
    deviations["drive_scale"] = fit.deviations[gain] / fit.values[gain]
    for key, deviation in deviations.items():
        shares = np.minimum(2 * deviation, _WIDEST)
        for joint, share in zip(device.joints, shares.tolist(), strict=True):
            if np.isfinite(share):
                ranges.setdefault(key, {})[joint] = [round(1 - share, 3), round(1 + share, 3)]
    return ranges
