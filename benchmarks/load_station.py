"""A station of synthetic devices, of any size, and a program that keeps its arms moving."""

import argparse
import contextlib
import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np

import robot_io
from robot_io.hal.commands import JointCommand
from robot_io.ipc.run_folder import RunFolder
from robot_io.station.resolve.files import config_folder
from robot_io.transport import streams
from robot_io.transport.shm.bus import SharedMemoryBus

COMMAND_RATE = 50
_HOME = (0, -0.2, 0, -2.3, 0, 2.1, 0.7854)
_SWING = np.array([0.4, 0.2, 0.2, 0.2, 0.4, 0.3, 0.5])
_PACE = np.linspace(1.0, 1.6, 7)  # rad/s; the joints never all rest at once
_SPACING = 1.2  # m


@dataclass(frozen=True)
class Load:
    """The defaults are the full load."""

    arms: int = 2
    arm_rate: int = 500
    sensors: int = 2
    sensor_rate: int = 1000
    cameras: int = 4
    camera_rate: int = 30
    width: int = 640
    height: int = 480
    filters: str = "all"
    """`all`; `tool`, without collision avoidance; or `joints`, without the tool speed limit too."""
    share: int = 4
    """How many sensors, or cameras, are in one process."""

    @classmethod
    def add_options(cls, parser: argparse.ArgumentParser) -> None:
        for field in fields(cls):
            parser.add_argument(
                f"--{field.name.replace('_', '-')}",
                type=type(field.default),
                default=field.default,
                choices=("all", "tool", "joints") if field.name == "filters" else None,
                help="default: %(default)s",
            )

    @classmethod
    def of(cls, given: argparse.Namespace) -> "Load":
        return cls(**{field.name: getattr(given, field.name) for field in fields(cls)})

    def write(self, folder: Path, **keys: Any) -> Path:
        """FR3s stand side by side on a table, each within its neighbour's reach."""
        (folder / "load.xml").write_text(self._model())
        devices: dict[str, dict[str, Any]] = {}
        home: dict[str, float] = {}
        for n in range(self.arms):
            joints = [f"arm{n}_fr3_joint{joint}" for joint in range(1, 8)]
            home |= dict(zip(joints, _HOME, strict=True))
            arm: dict[str, Any] = {"kind": "arm", "joints": joints, "rate": self.arm_rate}
            devices[f"arm{n}"] = arm
            arm["tool"] = {"link": f"arm{n}_fr3_hand", "xyz": [0, 0, 0.1034]}
            arm["limits"] = {"velocity": 1.0, "acceleration": 4}
            if self.filters != "all":
                arm["avoid_collisions"] = False
            if self.filters == "joints":
                arm["limits"]["tool_speed"] = "off"
        for n in range(self.sensors):
            link = f"arm{n % self.arms}_fr3_hand" if self.arms else "world"
            sensor = {"kind": "force_torque", "rate": self.sensor_rate, "mount": {"link": link}}
            devices[f"ft{n}"] = sensor | self._process("sensors", n)
        for n in range(self.cameras):
            camera = {"kind": "camera", "rate": self.camera_rate, "size": [self.width, self.height]}
            camera["mount"] = {"xyz": [1.5, 0.3 * n, 1]}
            devices[f"camera{n}"] = camera | self._process("cameras", n)
        for device in devices.values():
            device["hardware"] = {"driver": "synthetic"}
        station = {"model": "load.xml", "home": home, "devices": devices, **keys}
        (folder / "load.yaml").write_text(json.dumps(station, indent=1))
        return folder / "load.yaml"

    def _process(self, name: str, number: int) -> dict[str, str]:
        return {"process": f"{name}{number // self.share}"} if self.share > 1 else {}

    def _model(self) -> str:
        fr3 = quoteattr(str(config_folder() / "models/fr3.xml"))
        arms = "".join(
            f'<frame pos="0 {n * _SPACING} 0">'
            f'<attach model="fr3" body="fr3_link0" prefix="arm{n}_"/></frame>'
            for n in range(self.arms)
        )
        return f"""
<mujoco>
  <option integrator="implicitfast" cone="elliptic" impratio="10"/>
  <asset><model name="fr3" file={fr3}/></asset>
  <worldbody><geom name="table" type="plane" size="1 1 0.1"/>{arms}</worldbody>
</mujoco>"""


def wave(robot: robot_io.Robot, seconds: float) -> None:
    """Streams positions to every arm, the way the nodes of a policy and of teleoperation do.

    A pause of 0.25 s would set off the watchdog.
    """
    with contextlib.closing(SharedMemoryBus(RunFolder.find_one(None))) as bus:
        arms = [(d, bus.publisher(streams.command(d))) for d in robot.devices.values() if d.joints]
        began = robot.time
        period = 1 / COMMAND_RATE
        while (elapsed := robot.time - began) < seconds:
            offset = _SWING * np.sin(_PACE * elapsed)
            for arm, publisher in arms:
                command = JointCommand(stamp=0, name=arm.joints, source="wave", period=period)
                command.position = arm.home + offset
                publisher.publish(command)
            robot.sleep(-robot.time % period)
