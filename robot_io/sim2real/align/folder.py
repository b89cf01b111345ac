"""The folder that `align` writes."""

import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.files.paths import path_from
from robot_io.sim2real.align.page import is_report
from robot_io.sim2real.align.posed import Estimate, PosedTwin
from robot_io.station.resolve.files import config_folder, read_station

STATION = "station.yaml"
SCENE = "scene.xml"
RESULT = "align.json"
REPORT = "report.html"
REJECTED = "rejected.html"
_OPTICAL_TO_MOUNT = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])  # a mount looks along x, z up


def require_unused(folder: Path) -> None:
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"--out: {folder} is no folder that can be written. Name another.")
    for name in (STATION, SCENE, RESULT, REPORT):
        if os.path.lexists(folder / name):
            raise InputError(f"--out: {folder} already has a {name}. Name another folder.")
    rejected = folder / REJECTED  # another try replaces it
    if os.path.lexists(rejected) and not is_report(rejected):
        raise InputError(f"--out: {folder} has a {REJECTED} of yours. Name another folder.")


def mount_of(twin: PosedTwin, camera: str, estimate: Estimate) -> dict[str, Any]:
    """As a station file has it."""
    optical = twin.mount(camera, estimate)
    with warnings.catch_warnings():
        # A camera that looks straight down is in gimbal lock. Its angles are right, if not unique.
        warnings.filterwarnings("ignore", "Gimbal lock")
        rpy = Rotation.from_matrix(optical[:3, :3] @ _OPTICAL_TO_MOUNT).as_euler("xyz")
    link = twin.model.body(twin.link_of(camera)).name
    return {"link": link, "xyz": rounded(optical[:3, 3]), "rpy": rounded(rpy)}


def rounded(values: np.ndarray) -> list[float]:
    return (np.round(values, 5) + 0.0).tolist()


def camera_keys(twin: PosedTwin, camera: str, estimate: Estimate, fovy: float) -> dict[str, Any]:
    """`fovy` is always given, since an MJCF camera's own is lost when a mount takes its place."""
    return {"mount": mount_of(twin, camera, estimate), "fovy": round(float(fovy), 5)}


def write_fit(
    folder: Path, base: Path, cameras: Mapping[str, dict], scene: str | None, result: Mapping
) -> None:
    """`cameras` has each one's new keys. The station goes last, after the scene that it names."""
    is_built_in = base.resolve().parent == (config_folder() / "stations").resolve()
    station: dict[str, Any] = {"extends": base.stem if is_built_in else path_from(folder, base)}
    if scene:
        write_whole(folder / SCENE, scene.encode())
        station["scene"] = SCENE
    inherited = read_station(base)[0].data["devices"]
    for name, keys in cameras.items():
        replaced = [key for key in ("site", "camera") if inherited[name].get(key)]
        station.setdefault("devices", {})[name] = keys | dict.fromkeys(replaced)
    write_whole(folder / RESULT, json.dumps(result, indent=1).encode())
    text = yaml.safe_dump(station, sort_keys=False, default_flow_style=None if cameras else False)
    write_whole(folder / STATION, f"# Fitted by `robot-io align`.\n{text}".encode())
    (folder / REJECTED).unlink(missing_ok=True)
