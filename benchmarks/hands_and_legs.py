"""Identifies a LEAP hand and a hanging G1 that have hidden faults, as a user would.

    python benchmarks/hands_and_legs.py DATA OUT [leap] [g1] [g1_ropes] [NAME:=VALUE]...

DATA holds MuJoCo Playground's models, in policy_leap/ and policy_g1/. They are the true robots.
Each also gets what no fitted parameter can express: Stribeck friction, cogging, a cable's spring
across several joints, and wrong masses. `g1_ropes` swings from two ropes on its shoulders.
Launch arguments replace clock:=lockstep, as in backend:=emulated.
"""

import json
import resource
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np
import onnx
import yaml

from robot_io.station.resolve.load import load_station

SLIDING = 0.6  # of the friction at rest
STRIBECK_SPEED = 0.15  # rad/s
COGS = 14  # a turn
COGGING = 0.25  # of the friction at rest
MASS_ERROR = 0.15
# The gains of Unitree's example, which its driver uses.
G1_KP = [60, 60, 60, 100, 40, 40] * 2 + [60, 40, 40] + [40] * 14
G1_KD = [1, 1, 1, 2, 1, 1] * 2 + [1] * 17


def write_gears(path: Path, friction: np.ndarray, random: np.random.Generator) -> None:
    """Stribeck's curve and a sine of the angle, as formulas. ONNX only carries them."""

    def listed(values: np.ndarray) -> str:
        return f"float[{len(values)}] {{{', '.join(f'{value:.6f}' for value in values)}}}"

    count = len(friction)
    text = f"""
    <ir_version: 8, opset_import: ["" : 17]>
    gears (float[{count}, 4] state) => (float[{count}] effort) {{
        first = Constant <value = int64 {{0}}> ()
        second = Constant <value = int64 {{1}}> ()
        cogs = Constant <value = float {{{COGS:.1f}}}> ()
        speed = Constant <value = float {{{STRIBECK_SPEED}}}> ()
        one = Constant <value = float {{1.0}}> ()
        phase = Constant <value = {listed(random.uniform(0, 6.28, count))}> ()
        ripple = Constant <value = {listed(COGGING * friction)}> ()
        drop = Constant <value = {listed((1 - SLIDING) * friction)}> ()
        position = Gather <axis = 1> (state, first)
        velocity = Gather <axis = 1> (state, second)
        turned = Mul(position, cogs)
        angle = Add(turned, phase)
        wave = Sin(angle)
        cogging = Mul(wave, ripple)
        pace = Div(velocity, speed)
        squared = Mul(pace, pace)
        exponent = Neg(squared)
        stuck = Exp(exponent)
        loose = Sub(one, stuck)
        way = Sign(velocity)
        signed = Mul(loose, way)
        relief = Mul(signed, drop)
        effort = Add(cogging, relief)
    }}"""
    onnx.save(onnx.parser.parse_model(text), path)


def add_cable(
    spec: mujoco.MjSpec, ends: list[tuple], stiffness: float, rest: float, damping: float = 0
) -> None:
    """A spring that only pulls, between points on bodies."""
    cable = spec.add_tendon(stiffness=stiffness, damping=damping, springlength=[0, rest])
    for body, position in ends:
        name = f"cable_{len(spec.sites)}"
        spec.body(body).add_site(name=name, pos=position)
        cable.wrap_site(name)


def write_truth(
    folder: Path, nominal: dict, spec: mujoco.MjSpec, device: str, friction: np.ndarray, wear: dict
) -> tuple[Path, Path]:
    """Returns the station of the true robot, and that of the model."""
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "nominal.yaml").write_text(yaml.dump(nominal))
    joints = load_station(str(folder / "nominal.yaml")).devices[device].joints
    for joint in joints:
        link = spec.joint(joint).parent
        factor = 1 + random.uniform(-MASS_ERROR, MASS_ERROR)
        link.mass *= factor
        link.inertia *= factor
    spec.compile()
    (folder / "true.xml").write_text(spec.to_xml())
    friction = friction * random.uniform(0.7, 1.3, len(joints))
    write_gears(folder / "gears.onnx", friction, random)
    by_joint = dict(zip(joints, friction.tolist(), strict=True))
    dynamics = wear | {"friction": by_joint, "residual": "gears.onnx"}
    truth = nominal | {"model": "true.xml", "dynamics": {device: dynamics}}
    (folder / "true.yaml").write_text(yaml.dump(truth))
    return folder / "true.yaml", folder / "nominal.yaml"


def worn_leap(data: Path, folder: Path) -> tuple[Path, Path]:
    """The model is the built-in one, of boxes. The truth has the published inertias."""
    source = data.resolve() / "policy_leap"
    spec = mujoco.MjSpec.from_file(str(source / "leap_rh_mjx.xml"))
    spec.meshdir = str(source)
    spec.option.timestep = 0.002
    for finger in ("if", "mf", "rf"):
        ends = [(f"{finger}_bs", (-0.03, 0.02, 0.015)), (f"{finger}_ds", (-0.015, -0.01, 0.015))]
        add_cable(spec, ends, stiffness=30, rest=0.03)
    wear = {"delay": 0.02, "kp_scale": 0.8}
    return write_truth(folder, {"extends": "leap"}, spec, "hand", np.full(16, 0.03), wear)


def worn_g1(data: Path, folder: Path, ropes: bool = False) -> tuple[Path, Path]:
    scene = data.resolve() / "policy_g1/scene_mjx_feetonly_flat_terrain.xml"
    spec = mujoco.MjSpec.from_file(str(scene))
    joints = [joint.name for joint in spec.joints[1:]]
    gains = {
        "kp": dict(zip(joints, G1_KP, strict=True)),
        "kd": dict(zip(joints, G1_KD, strict=True)),
    }
    nominal = {"extends": "g1", "model": str(scene), "devices": {"legs": {"gains": gains}}}
    for side in ("left", "right"):
        ends = [(f"{side}_hip_roll_link", (0.08, 0, -0.05)), (f"{side}_knee_link", (0.07, 0, -0.1))]
        add_cable(spec, ends, stiffness=300, rest=0.3)
    if ropes:
        home = spec.key("home")
        home.qpos = np.array(home.qpos) + 0.3 * np.eye(len(home.qpos))[2]
        for y in (-0.1, 0.1):
            rope = [("world", (0.02, y, 2.2)), ("torso_link", (0.02, y, 0.3))]
            add_cable(spec, rope, stiffness=20_000, rest=0.763, damping=300)
    friction = np.array(([1.0] * 4 + [0.4] * 2) * 2 + [1.0] * 3 + ([0.5] * 4 + [0.25] * 3) * 2)
    return write_truth(folder, nominal, spec, "legs", friction, {"delay": 0.012, "kp_scale": 0.9})


def identify(name: str, data: Path, folder: Path, launch: list[str]) -> dict:
    """Each model's held-out error in mrad, and the CPU time of the whole command."""
    if name == "leap":
        truth, nominal = worn_leap(data, folder)
    else:
        truth, nominal = worn_g1(data, folder, ropes=name == "g1_ropes")
    program = str(Path(sys.executable).with_name("robot-io"))
    words = [program, "identify", f"station:={truth}", *launch, "--station", str(nominal)]
    words += ["--device", "hand" if name == "leap" else "legs", "--out", str(folder / "fit")]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = json.loads(
        subprocess.run([*words, "--fresh", "--json"], check=True, stdout=subprocess.PIPE).stdout
    )
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    errors = {model: round(1000 * rms, 2) for model, rms in result["held_out"]["rms"].items()}
    return {"robot": name, **errors, "cpu_seconds": round(seconds, 1)}


def main() -> None:
    data, out, *words = sys.argv[1:]
    launch = [word for word in words if ":=" in word]
    for name in [word for word in words if word not in launch] or ["leap", "g1", "g1_ropes"]:
        print(
            json.dumps(identify(name, Path(data), Path(out) / name, launch or ["clock:=lockstep"]))
        )


if __name__ == "__main__":
    main()
