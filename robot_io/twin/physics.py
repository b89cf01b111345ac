"""What the simulator's driver makes of a station, as arrays for stepping many worlds at once."""

import numpy as np

from robot_io.errors import InputError
from robot_io.hal.dynamics import JointDynamics
from robot_io.hal.imperfections import START, Imperfections
from robot_io.sim.dynamics import FRICTION_IMPEDANCE, ActuatorDynamics
from robot_io.sim.gravity import transmission
from robot_io.sim.tuning import make_implicit
from robot_io.station.spec.station import Station

_OF_SERVOS = ("actuation_delay", "actuation_jitter", "backlash", "kp_scale", "kd_scale")
_LOOKS = ("light_", "cam_", "mat_", "vis.", "geom_rgba", "site_rgba")


class Physics:
    """A station's model with its `dynamics`, commanded `rate` times a second.

    `rate` is by default that of the fastest actuated device. `varied` are the imperfections that
    each world has its own values of, by default the station's. Arrays are by joint, in the order
    of `joints`. Times are in nanoseconds.
    """

    def __init__(
        self, station: Station, rate: float | None = None, varied: Imperfections | None = None
    ) -> None:
        self.station = station
        self.devices = station.actuated
        self.joints = [joint for device in self.devices for joint in device.joints]
        self.device_of = [device for device in self.devices for _ in device.joints]
        varied = station.imperfections if varied is None else varied
        self.varied = {name: v for name, v in varied.items() if changes_motion(name, varied)}
        """Those of sensors and of looks are left out, and so are the random `pushes`."""
        self.read_rates = sorted({device.rate for device in station.devices.values()})

        model = station.model()
        self.model = model
        model.opt.timestep = min(model.opt.timestep, 1 / self.read_rates[-1])
        self.timestep = round(model.opt.timestep * 1e9)
        if rate is None:
            rate = max((device.rate for device in self.devices), default=self.read_rates[-1])
        if not 0.1 <= rate <= 1.000001 / model.opt.timestep:
            most = 1 / model.opt.timestep
            raise InputError(f"rate: give 0.1 to {most:g}, which is the rate of the physics.")
        self.rate = rate

        dynamics = ActuatorDynamics(model, self.devices)
        self.qpos = np.array([model.joint(name).qposadr[0] for name in self.joints], int)
        self.dofs = np.array([model.joint(name).dofadr[0] for name in self.joints], int)
        self.actuators = np.array([model.actuator(f"servo/{n}").id for n in self.joints], int)
        self._read_gains(dynamics)
        self._read_overlay()
        carried = dynamics.gravity.joints
        self.gravity = np.zeros((model.nu, model.nv))
        """From the loads on the degrees of freedom to the efforts that compensate them."""
        servos = [model.actuator(f"servo/{joint}").id for joint in carried]
        self.gravity[servos] = transmission(model, carried)
        self._prepare_for_variations()

        self.carries_effort = bool(self.load_friction.any()) or any(
            device.dynamics and device.dynamics.residual for device in self.devices
        )
        """A step then depends on the motors' last efforts, so those are part of the state."""
        self.size = model.nq + model.nv + model.na + len(self.joints) * self.carries_effort
        """How many of a state's columns can be differentiated: `qpos`, `qvel`, `act`, efforts."""

    def time_of(self, tick: np.ndarray, rate: float | None = None) -> np.ndarray:
        """As `timing.Rate` has it."""
        return np.ceil(tick * 1e9 / (rate or self.rate) - 1e-3).astype(np.int64)

    def _read_gains(self, dynamics: ActuatorDynamics) -> None:
        model = self.model
        self.kp, self.kd = -model.actuator_biasprm[self.actuators, 1:3].T
        self.kd_in_joint = self.kd == 0
        """A command's own kd then replaces that much of the joint's damping."""
        model_kd = self.kd.copy()
        self.has_own_gains = np.array([device.kp is None for device in self.device_of], bool)
        for device in self.devices:
            if device.kp is not None:
                self.kp[self.columns_of(device.name)] = device.kp
                self.kd[self.columns_of(device.name)] = device.kd
        ones = np.ones(len(self.joints))
        self.kp_scale, self.kd_scale = dynamics.gains(self.actuators, ones, ones)
        if not np.array_equal(self.kd * self.kd_scale, model_kd):
            make_implicit(model)

    def _read_overlay(self) -> None:
        joints: list[JointDynamics] = []
        delays = []
        for device in self.devices:
            dynamics = device.dynamics
            joints += dynamics.joints if dynamics else [JointDynamics()] * len(device.joints)
            delay = dynamics.delay if dynamics else 0.0
            if device.simulate_latency:
                delay += device.actuation_latency
            delays += [round(delay * 1e9)] * len(device.joints)
        self.delay = np.array(delays, np.int64)
        self.back_emf = np.array([joint.back_emf for joint in joints])
        self.load_friction = np.array([joint.load_friction for joint in joints])

    def _prepare_for_variations(self) -> None:
        for index, (device, joint) in enumerate(zip(self.device_of, self.joints, strict=True)):
            friction = self.varied.get(f"devices.{device.name}.friction.{joint}")
            if friction and friction.high:
                self.model.dof_solimp[self.dofs[index], :2] = FRICTION_IMPEDANCE
            scales = (f"devices.{device.name}.{key}.{joint}" for key in ("kd_scale", "drive_scale"))
            if self.kd[index] and any(name in self.varied for name in scales):
                make_implicit(self.model)

    def columns_of(self, device: str) -> np.ndarray:
        """Where its joints are among all."""
        return np.flatnonzero([each.name == device for each in self.device_of])


def changes_motion(name: str, imperfections: Imperfections) -> bool:
    edits = imperfections[name].edits
    if edits:
        return name.startswith(START) or not all(e.attribute.startswith(_LOOKS) for e in edits)
    return name.startswith("devices.") and name.split(".")[2] in _OF_SERVOS
