"""A third party's driver, as the registry finds one. Its devices misbehave when a file says so."""

import json
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from robot_io.hal import DeviceError, Driver, Image, JointState, Joy, Wrench


class Options(BaseModel):
    script: Path | None = None
    log: Path | None = None


class ScriptedDriver(Driver):
    kinds = ("arm", "gripper", "camera", "force_torque", "leader", "input")
    Options = Options

    def open(self):
        self.random = np.random.default_rng(0)
        self.positions = {d.name: np.array(d.home) for d in self.connection.devices}
        for device in self.connection.devices:
            if self.script(device).get("unplugged"):
                raise DeviceError("nothing is plugged in. Check the cable")

    def script(self, device):
        path = self.connection.options[device.name].script
        return json.loads(path.read_text()) if path and path.exists() else {}

    def log(self, device, line):
        if path := self.connection.options[device.name].log:
            with path.open("a") as file:
                print(device.name, line, file=file)

    def read(self, device, now):
        script = self.script(device)
        if script.get("unplugged"):
            raise DeviceError("the cable is out")
        if device.kind == "camera":
            level = 0 if script.get("frozen") else self.random.integers(256)
            return [Image(stamp=now, image=np.full((*device.size[::-1], 3), level, np.uint8))]
        if device.kind == "force_torque":
            force = self.random.normal([script.get("force", 0), 0, 0], 0.01)
            return [Wrench(stamp=now, force=force, torque=np.zeros(3))]
        if device.kind == "input":
            return [Joy(stamp=now, axes=np.array([0.5]), buttons=(1, 0))]
        position = self.positions[device.name]
        return [
            JointState(
                stamp=now,
                name=device.joints,
                position=position,
                temperature=np.full(len(position), float(script.get("temperature", 30))),
                fault=script.get("fault", ""),
            )
        ]

    def write(self, device, setpoint, now):
        if self.script(device).get("deaf"):
            raise DeviceError("it does not answer")
        self.positions[device.name] = setpoint.position

    def stop(self, device, how, now):
        self.log(device, how)

    def clear_fault(self, device):
        self.log(device, "clear_fault")

    def close(self):
        pass
