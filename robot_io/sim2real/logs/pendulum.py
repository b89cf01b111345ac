"""The station of a servo on a test bench. Each log has a weight and a supply voltage of its own."""

from pathlib import Path

import msgspec
import mujoco
import numpy as np

from robot_io.hal.device import Device
from robot_io.sim2real.logs.files import SERVO, SHAFT
from robot_io.sim2real.logs.recordings import Pendulum, Recording

_TINY = 1e-9


def write_station(folder: Path, like: Recording) -> Path:
    assert like.pendulum
    mass, centre, inertia = _inertial(like.pendulum)
    kp = like.tracks[SERVO].sent[:, 3].max() or 1
    (folder / "pendulum.xml").write_text(f"""<mujoco model="pendulum">
  <option timestep="0.002" integrator="implicitfast"/>
  <custom><numeric name="volts" data="{like.pendulum.volts}"/></custom>
  <worldbody>
    <body name="weight" pos="0 0 {2 * like.pendulum.length}">
      <joint name="{SHAFT}" axis="0 1 0"/>
      <inertial mass="{mass}" pos="0 0 {-centre}" diaginertia="{inertia} {inertia} {_TINY}"/>
      <geom type="capsule" size="0.005" fromto="0 0 0 0 0 {-like.pendulum.length}"/>
    </body>
  </worldbody>
  <actuator><position joint="{SHAFT}" kp="{kp}"/></actuator>
</mujoco>
""")
    (path := folder / "pendulum.yaml").write_text(
        "# Its kp is in the servo's own unit, which the fit's kp_scale turns into N m/rad.\n"
        "model: pendulum.xml\n"
        f"devices:\n  {SERVO}: {{kind: arm, rate: 200, limits: {{tracking_error: off}}}}\n"
    )
    return path


def load(model: mujoco.MjModel, pendulum: Pendulum) -> None:
    body = model.joint(SHAFT).bodyid[0]
    (mass, centre, inertia) = _inertial(pendulum)
    model.body_mass[body] = mass
    model.body_ipos[body] = (0, 0, -centre)
    model.body_inertia[body] = inertia, inertia, _TINY
    mujoco.mj_setConst(model, mujoco.MjData(model))


def supply(model: mujoco.MjModel, pendulum: Pendulum | None) -> float:
    """A log's voltage over the station's. A motor's gain and strength go with it."""
    index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, "volts")
    nominal = float(model.numeric(index).data[0]) if index >= 0 else 0.0
    return pendulum.volts / nominal if pendulum and pendulum.volts and nominal else 1.0


def supplied(device: Device, share: float) -> Device:
    if share == 1 or not device.dynamics:
        return device
    replace = msgspec.structs.replace
    joints = tuple(
        replace(j, kp_scale=j.kp_scale * share, saturation=j.saturation and j.saturation * share)
        for j in device.dynamics.joints
    )
    return replace(device, dynamics=replace(device.dynamics, joints=joints))


def _inertial(pendulum: Pendulum) -> tuple[float, float, float]:
    """Of a point on the end of a rod: the mass, the centre, and the inertia about that."""
    weight, length, rod = pendulum[:3]
    mass = weight + rod
    centre = (weight + rod / 2) * length / mass
    inertia = (weight + rod / 3) * length**2 - mass * centre**2
    return mass, centre, float(np.maximum(inertia, _TINY))
