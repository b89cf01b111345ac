"""The learned residuals of many worlds at once."""

from typing import Any

import numpy as np

from robot_io.sim.dynamics import open_residual
from robot_io.twin.physics import Physics

_NUDGE = 2.0**-9  # large enough for a network that computes in single precision


class Residuals:
    """Runs each device's network.

    Worlds come in groups of `group`, in which all but the first are tiny perturbations of the
    first. Single precision would round those away, so they get the network's tangent there.
    """

    def __init__(self, physics: Physics, group: int) -> None:
        self._group = group
        self._networks = [
            (open_residual(device.dynamics.residual), physics.columns_of(device.name))
            for device in physics.devices
            if device.dynamics and device.dynamics.residual
        ]

    def efforts(self, inputs: np.ndarray) -> np.ndarray:
        """From (worlds, joints, RESIDUAL_INPUTS) to (worlds, joints)."""
        efforts = np.zeros(inputs.shape[:2])
        for network, columns in self._networks:
            for first in range(0, len(inputs), self._group):
                worlds = slice(first, first + self._group)
                own = inputs[worlds, columns]
                efforts[worlds, columns] = _run(network, own[0])
                if self._group > 1:
                    offsets = (own - own[0]).reshape(self._group, -1)
                    efforts[worlds, columns] += offsets @ _slopes(network, own[0])
        return efforts


def _slopes(network: Any, state: np.ndarray) -> np.ndarray:
    nudges = _NUDGE * np.eye(state.size).reshape(-1, *state.shape)
    rises = [_run(network, state + nudge) - _run(network, state - nudge) for nudge in nudges]
    return np.array(rises, float) / (2 * _NUDGE)


def _run(network: Any, state: np.ndarray) -> np.ndarray:
    return network.run(["effort"], {"state": state.astype(np.float32)})[0]
