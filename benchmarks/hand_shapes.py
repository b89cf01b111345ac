"""A person's right hand in a few shapes, as WebXR's 25 joint positions.

The wrist is at the origin, the fingers point along -z, the palm faces -y, and the thumb is at -x.
"""

import numpy as np

_FINGERS = {  # the knuckle, and the lengths of the three bones beyond it
    "index": ((-0.024, 0, -0.095), (0.038, 0.024, 0.022)),
    "middle": ((-0.002, 0, -0.096), (0.043, 0.027, 0.025)),
    "ring": ((0.018, -0.003, -0.089), (0.039, 0.026, 0.024)),
    "little": ((0.035, -0.008, -0.078), (0.031, 0.020, 0.022)),
}
_THUMB_BASE = np.array([-0.028, -0.017, -0.036])
_THUMB_BONE = 0.031
_TOUCHING = 0.012  # between the tips' centres


def _finger(name: str, bends: tuple[float, float, float]) -> np.ndarray:
    knuckle, lengths = _FINGERS[name]
    angles = np.cumsum(bends)
    bones = np.stack([0 * angles, -np.sin(angles), -np.cos(angles)], axis=1)
    beyond = knuckle + np.cumsum(bones * np.array(lengths)[:, None], axis=0)
    return np.vstack([np.multiply(knuckle, 0.4), knuckle, beyond])


def _thumb(tip: np.ndarray) -> np.ndarray:
    """Three equal bones that bow outward."""
    reach = np.linalg.norm(tip - _THUMB_BASE)
    along = (tip - _THUMB_BASE) / reach
    outward = along * along[0] - [1, 0, 0]
    run = min((reach - _THUMB_BONE) / 2, _THUMB_BONE)
    bow = outward / np.linalg.norm(outward) * np.sqrt(_THUMB_BONE**2 - run**2)
    return np.vstack([_THUMB_BASE, _THUMB_BASE + run * along + bow, tip - run * along + bow, tip])


def _hand(thumb_tip: np.ndarray, fingers: dict[str, np.ndarray]) -> np.ndarray:
    return np.vstack([np.zeros(3), _thumb(thumb_tip), *fingers.values()])


def _all(bends: tuple[float, float, float]) -> dict[str, np.ndarray]:
    return {name: _finger(name, bends) for name in _FINGERS}


def _pinch(name: str) -> np.ndarray:
    fingers = {**_all((0.2, 0.2, 0.1)), name: _finger(name, (0.8, 0.8, 0.4))}
    tip = fingers[name][-1]
    toward_thumb = (_THUMB_BASE - tip) / np.linalg.norm(_THUMB_BASE - tip)
    return _hand(tip + _TOUCHING * toward_thumb, fingers)


SHAPES = {
    "open": _hand(np.array([-0.095, -0.03, -0.098]), _all((0, 0, 0))),
    "fist": _hand(np.array([-0.012, -0.06, -0.095]), _all((1.4, 1.7, 1.0))),
    **{name: _pinch(name) for name in _FINGERS},
}
"""A finger's name is its pinch with the thumb."""
