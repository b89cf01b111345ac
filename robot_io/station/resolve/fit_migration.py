"""Opens a fit of format version 1, whose overlay does not say what it is `of`.

Two built-in models were weaker then. Such a fit left out a strength that it took from them.
"""

from msgspec.structs import replace

from robot_io.files.yaml_file import Document
from robot_io.hal.device import Device
from robot_io.hal.dynamics import Dynamics, JointDynamics
from robot_io.station.resolve.files import config_folder

_STRENGTHS = {("leap.xml", "hand"): (0.124, 0.2196), ("aloha.xml", "gripper"): (5.0, 5.0)}
"""By model and kind of device: the greatest effort, without and with a user's effort limit."""


def keep_strengths(devices: dict[str, Device], station: Document) -> None:
    """Saturates those models' motors where they saturated when the fit was made."""
    model = station.path_at(("model",), station.data["model"]).resolve()
    if model.parent != (config_folder() / "models").resolve():
        return
    for name, device in devices.items():
        if (model.name, device.kind) not in _STRENGTHS:
            continue
        without_limit, with_limit = _STRENGTHS[model.name, device.kind]
        limits = station.data["devices"][name].get("limits") or {}
        most = with_limit if "effort" in limits else without_limit
        dynamics = device.dynamics or Dynamics(joints=(JointDynamics(),) * len(device.joints))
        joints = (replace(j, saturation=min(j.saturation or most, most)) for j in dynamics.joints)
        devices[name] = replace(device, dynamics=replace(dynamics, joints=tuple(joints)))
