"""Stations that the benchmarks run on."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from robot_io.api import Robot
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import Supervised
from robot_io.station.resolve.files import config_folder

_ARM = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
_HOME = (0, -1.2, 0.6, 1.2, 0)


def two_arms(folder: Path, arm_keys: dict[str, Any] | None = None, **keys: Any) -> Path:
    """Two SO-101s with grippers, facing each other across 0.5 m of table."""
    so101 = quoteattr(str(config_folder() / "models/so101.xml"))
    (folder / "two_arms.xml").write_text(f"""
<mujoco>
  <option integrator="implicitfast" cone="elliptic" impratio="10"/>
  <asset><model name="so101" file={so101}/></asset>
  <worldbody>
    <geom name="table" type="plane" size="1 1 0.1"/>
    <frame pos="-0.25 0 0"><attach model="so101" body="base_link" prefix="left_"/></frame>
    <frame pos="0.25 0 0" euler="0 0 180">
      <attach model="so101" body="base_link" prefix="right_"/>
    </frame>
  </worldbody>
</mujoco>""")
    devices: dict[str, Any] = {}
    home: dict[str, float] = {}
    for side in ("left", "right"):
        joints = [f"{side}_{joint}" for joint in _ARM]
        limits = {"velocity": 2.0, "acceleration": 15}
        devices[side] = {"kind": "arm", "joints": joints, "limits": limits, **(arm_keys or {})}
        devices[f"{side}_gripper"] = {"kind": "gripper", "joints": [f"{side}_gripper"]}
        home |= dict(zip(joints, _HOME, strict=True))
    station = {"model": "two_arms.xml", "home": home, "devices": devices, **keys}
    (folder / "two_arms.yaml").write_text(json.dumps(station))
    return folder / "two_arms.yaml"


def seven_joints(folder: Path, rate: int) -> Path:
    """One arm with the joint filters alone."""
    link = '<body pos="0 0 0.1"><joint name="j{0}" axis="{1}" range="-150 150"/><geom size="0.02"/>'
    chain = "".join(link.format(n, "0 1 0" if n % 2 else "0 0 1") for n in range(7))
    model = f"<mujoco><worldbody>{chain}{'</body>' * 7}</worldbody></mujoco>"
    (folder / "seven.xml").write_text(model)
    arm = {
        "kind": "arm",
        "rate": rate,
        "avoid_collisions": False,
        "limits": {"velocity": 1, "tool_speed": "off"},
        "hardware": {"driver": "synthetic"},
    }
    station = {"model": "seven.xml", "devices": {"arm": arm}}
    (folder / "seven.yaml").write_text(json.dumps(station))
    return folder / "seven.yaml"


@contextlib.contextmanager
def on_hardware(station: Path, policy: Path, **arguments: object) -> Iterator[Robot]:
    """Runs a policy at full stage on drivers that move nothing, with a ledger of its own."""
    arguments |= {"backend": "hardware", "stage": "full", "enable": True}
    arguments |= {"station": station, "policy": policy, "namespace": f"bench_{os.getpid()}"}
    plan = make_plan(parse_arguments(arguments), ledger=station.parent / "releases.jsonl")
    with Robot(Supervised(plan)) as robot:
        robot.sleep(0.3)
        robot.start_policy()
        yield robot
