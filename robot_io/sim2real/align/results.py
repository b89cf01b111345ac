"""Fits as plain data, for JSON and for the tables."""

from typing import Any

import numpy as np

from robot_io.sim2real.align.cameras import CameraFit
from robot_io.sim2real.align.colours import ColourFit
from robot_io.sim2real.align.folder import mount_of, rounded
from robot_io.sim2real.align.objects import ObjectFit
from robot_io.sim2real.align.posed import PosedTwin

NOT_FOUND = "not found"
FITTED = "fitted"
KEPT = "no better"
_LARGE_OFFSET = 0.01  # radians or metres
_LARGE_LAG = 0.015  # seconds


def camera_result(twin: PosedTwin, fit: CameraFit, status: str | None = None) -> dict[str, Any]:
    """A mount is given only if it was found."""
    depths = {"before": fit.before.depth_error, "after": fit.after.depth_error}
    return _judged(fit) | {
        **({"status": status} if status else {}),
        "mount": None if fit.problem else mount_of(twin, fit.name, fit.estimate),
        "change": fit.change._asdict() if fit.change and fit.uncertainty else None,
        "uncertainty": fit.uncertainty._asdict() if fit.uncertainty else None,
        "depth_error": None if fit.after.depth_error is None else depths,
    }


def camera_notes(twin: PosedTwin, fit: CameraFit) -> list[str]:
    """What else the fit had to assume."""
    name = fit.name
    notes = []
    if fit.correction:
        notes.append(
            f"{name}'s lens has no calibration, so it is fitted too, and the mount is known less "
            "well. See `robot-io calibrate camera --lens`."
        )
    if fit.uncertainty is None:
        return notes
    offsets = fit.estimate["offsets", name]
    if offsets.any():
        least = min(_LARGE_OFFSET, np.abs(offsets).max() / 2)
        named = zip(twin.joints, offsets, strict=True)
        large = [f"{joint} {value:+.3f}" for joint, value in named if abs(value) > least]
        notes.append(
            f"{name} sees joints away from where they read: {', '.join(large)}. "
            "The fit allows for that, so the mount is known less well. "
            "Check their calibration."
        )
    if abs(lag := fit.estimate["lag", name][0]) > _LARGE_LAG:
        notes.append(f"{name}'s stamps seem {-lag * 1000:+.0f} ms off. See `robot-io latency`.")
    if fit.base_uncertainty:
        first = " and ".join(np.array(twin.joints)[twin.are_first()])
        notes.append(
            f"{name}'s mount relies on the calibration of {first}. If that is off, it is right for "
            f"the moving links, but against the base and the table only to {fit.base_uncertainty}."
        )
    return notes


def object_result(twin: PosedTwin, fit: ObjectFit) -> dict[str, Any]:
    """The position and the size are of its first geom, and the size is that of a box around it."""
    result = _judged(fit) | dict.fromkeys(("position", "turn", "size"))
    if not fit.problem:
        piece = fit.piece
        geom = piece.geoms[0]
        result["position"] = rounded(piece.geom_pose(twin.home, geom, fit.estimate)[:3, 3])
        result["turn"] = float(fit.estimate["place", piece.name][5])
        result["size"] = rounded(2 * twin.model.geom_aabb[geom, 3:] * piece.stretch(fit.estimate))
    return result


def colour_result(fit: ColourFit) -> dict[str, Any]:
    return {
        "status": FITTED if fit.is_better else KEPT,
        "rgb": np.round(fit.colour, 3).tolist(),
        "error": {"before": fit.before, "after": fit.after},
    }


def _judged(fit: CameraFit | ObjectFit) -> dict[str, Any]:
    status = FITTED if fit.is_better else KEPT
    match = {"before": fit.before.match, "after": fit.after.match}
    return {
        "status": NOT_FOUND if fit.problem else status,
        "problem": fit.problem,
        "match": match if fit.after.length else None,
    }
