"""Ten seconds of MuJoCo Playground's Go1 in lockstep, against a loop with nothing but the two."""

import json
import tempfile
from pathlib import Path

import mujoco
import numpy as np
import onnxruntime

from robot_io.api import start
from robot_io.bench.figures import CpuMeter, Figures
from robot_io.errors import InputError, StationError
from robot_io.timing import clock

SCENE = "scene_mjx_feetonly_flat_terrain.xml"
NETWORK = "go1_policy.onnx"
DURATION = 10
RATE = 250
POLICY_RATE = 50
FORWARD = (0.5, 0.0, 0.0)
_LEAST_DISTANCE = 4.2  # metres; one that fell would be a different load
_TERMS = [
    {"term": "linear_velocity", "device": "base"},
    {"term": "angular_velocity", "device": "imu"},
    {"term": "gravity", "device": "imu"},
    {"term": "joint_position", "device": "legs", "offset": "home"},
    {"term": "joint_velocity", "device": "legs"},
    {"term": "last_action"},
    {"term": "command", "default": FORWARD},
]


def missing_file(source: Path | None) -> str:
    if source is None:
        return "it needs --go1, a folder with MuJoCo Playground's Go1 scene and policy."
    for name in (SCENE, NETWORK):
        if not (source / name).is_file():
            return f"{source} has no {name}, which MuJoCo Playground's Go1 needs."
    return ""


def write_go1(source: Path, folder: Path) -> tuple[Path, Path]:
    """A station file and a manifest."""
    problem = missing_file(source)
    if problem:
        raise InputError(problem)
    sensor = {"site": "imu", "rate": RATE}
    station = {
        "model": str(source.resolve() / SCENE),
        "devices": {
            "legs": {"kind": "legs", "rate": RATE},
            "imu": {"kind": "imu", **sensor},
            "base": {"kind": "pose", **sensor},
        },
    }
    manifest = {
        "model": str(source.resolve() / NETWORK),
        "rate": POLICY_RATE,
        "inputs": {"obs": _TERMS},
        "outputs": {"continuous_actions": {"device": "legs", "scale": 0.5, "offset": "home"}},
    }
    (folder / "go1.yaml").write_text(json.dumps(station))
    (folder / "walk.yaml").write_text(json.dumps(manifest))
    return folder / "go1.yaml", folder / "walk.yaml"


def ours(source: Path, _: float) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        station, policy = write_go1(source, Path(folder))
        with start(station, policy=policy, clock="lockstep") as robot:
            meter = CpuMeter()
            began = clock.now()
            robot.sleep(DURATION)
            figures = Figures([clock.now() - began], meter.read())
            _require_walk(robot.observe()["base"].position)
    return figures


def bare(source: Path, _: float) -> Figures:
    model = mujoco.MjModel.from_xml_path(str(source / SCENE))
    model.opt.timestep = 1 / RATE
    data = mujoco.MjData(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(source / NETWORK), options)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    home = data.qpos[7:].copy()
    action = np.zeros(model.nu)
    frame = data.site("imu").xmat
    velocity = data.sensor("local_linvel").data
    gyro = data.sensor("gyro").data
    meter = CpuMeter()
    began = clock.now()
    for _ in range(DURATION * POLICY_RATE):
        mujoco.mj_forward(model, data)
        parts = [velocity, gyro, -frame[6:], data.qpos[7:] - home, data.qvel[6:], action, FORWARD]
        action = session.run(None, {"obs": np.concatenate(parts, dtype=np.float32)[None]})[0][0]
        data.ctrl[:] = home + 0.5 * action
        mujoco.mj_step(model, data, RATE // POLICY_RATE)
    figures = Figures([clock.now() - began], meter.read())
    _require_walk(data.qpos)
    return figures


def _require_walk(position: np.ndarray) -> None:
    distance = float(np.hypot(*position[:2]))
    if distance < _LEAST_DISTANCE:
        raise StationError(f"the benchmark's Go1 walked only {distance:.1f} m.")
