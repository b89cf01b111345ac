"""What every step of a bring-up works with."""

from dataclasses import dataclass, field

from robot_io.bringup.guide.folder import Folder, digest
from robot_io.bringup.guide.owner import Owner
from robot_io.bringup.guide.reader import Reader
from robot_io.bringup.guide.robot_model import Limb, RobotModel
from robot_io.bringup.guide.steps import Journal
from robot_io.hal import Device
from robot_io.station.spec.station import Station

AGAIN = "Then run the same command again."


def step_name(limb: Limb, check: str) -> str:
    return f"{limb.device.name}: {check}" + (f" ({limb.label})" if limb.label else "")


@dataclass
class Bench:
    """What the steps share. The station is the user's, with what earlier runs have found."""

    station: Station
    robot: RobotModel
    owner: Owner
    journal: Journal
    folder: Folder
    readers: list[Reader] = field(default_factory=list)
    """One for each connection that is open and gives samples."""

    def reader_of(self, device: Device) -> Reader:
        return next(reader for reader in self.readers if device.name in reader.plan.devices)

    def read_joints(self, device: Device) -> dict[str, float]:
        positions = self.reader_of(device).fresh(device).position
        return dict(zip(device.joints, positions.tolist(), strict=True))

    def read_robot(self) -> dict[str, float]:
        devices = [device for reader in self.readers for device in reader.devices]
        return {j: q for d in devices if d.actuated for j, q in self.read_joints(d).items()}

    def basis_of(self, device: Device) -> str:
        """A digest of its connection, its joints, and the shape of the robot that has it."""
        model = self.robot.model
        if device.joints:
            bodies = [model.joint(joint).bodyid[0] for joint in device.joints]
            shape = [model.joint(joint).axis for joint in device.joints]
        else:
            bodies = [model.site(device.frame).bodyid[0]]
            shape = [model.site(device.frame).quat]
        shape += [model.body_pos[bodies], model.body_quat[bodies]]
        connection = self.folder.bases[self.reader_of(device).host]
        return digest(connection, device.joints, device.model_joints, [a.tolist() for a in shape])
