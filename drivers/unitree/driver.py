"""The G1's motors, its pelvis IMU and its hand-held remote."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from robot_io.hal import (
    Connection,
    Device,
    DeviceClock,
    DeviceError,
    Driver,
    Identity,
    Imu,
    JointState,
    Joy,
    Remote,
    Report,
    Review,
    Sample,
    Setpoint,
    Stop,
    Vector,
    clock,
    require,
    suggest,
    xyzw,
)
from robot_io_drivers.common.fault_latch import FaultLatch
from robot_io_drivers.unitree.layout import (
    BUTTONS,
    COMMAND,
    JOINTS,
    MOTOR_ERRORS,
    STATE,
    TICKS_PER_SECOND,
    UNCOMMANDED,
)

# The gains of Unitree's own example, for commands that bring none.
_KP = np.array([60, 60, 60, 100, 40, 40] * 2 + [60, 40, 40] + [40] * 14, float)
_KD = np.array([1, 1, 1, 2, 1, 1] * 2 + [1] * 17, float)
_SILENCE = clock.SECOND // 10
_DISCOVERY_TIMEOUT = 4 * clock.SECOND
_CONFLICT_WAIT = clock.SECOND // 4
_SETTLING = clock.SECOND // 2
_MAX_WINDING_TEMPERATURE = 120
_STOP_REPEATS = 5
_CONFLICT = (
    "the built-in controller, or another program, is commanding it. Hang the robot up, and put it "
    "in debug mode (L2 + R2 on the remote)"
)


def _remote(device: Device) -> Remote:
    """The buttons are those of Unitree's own policy examples."""
    return Remote(
        device=device.name,
        disable=(5, 9),  # L2 + B
        enable=(5, 12),  # L2 + Up
        start_policy=(0, 10),  # R1 + X
    )


class UnitreeDriver(Driver):
    """A G1 over DDS. Nothing is sent before the first write. After a stop, `read` repeats it."""

    kinds = ("legs", "imu", "input")
    option_kinds: ClassVar = {"domain": ("legs",), "damping": ("legs",)}
    addresses = ("interface",)
    back_drivable = True
    standby_after = 0.25
    emulator = "robot_io_drivers.unitree.emulator:UnitreeEmulator"

    class Options(BaseModel):
        """The `hardware` keys of a G1."""

        interface: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,15}$")] | None = None
        """The network interface. On `lo`, nothing is multicast."""
        domain: Annotated[int, Field(ge=0, le=232)] = 0
        """The DDS domain."""
        damping: Annotated[float, Field(gt=0, le=20)] = 3.0
        """The kd of a stop, in N m s/rad. Motors that `joints` leaves out get it too."""

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        kinds = Counter(device.kind for device in devices)
        if kinds["legs"] != 1 or max(kinds.values()) > 1:
            raise DeviceError("a G1 is one `legs` device, with at most one `imu` and one `input`")
        for device in devices:
            for joint in device.joints:
                if joint not in JOINTS:
                    raise DeviceError(f'a G1 has no motor "{joint}". {suggest(joint, JOINTS)}')
        if any(device.rate > 500 for device in devices):
            raise DeviceError("a G1 reports at 500 Hz. Lower `rate`")
        note = "if the computer or the cable fails, it may keep its last command. Use a gantry."
        remotes = (_remote(device) for device in devices if device.kind == "input")
        return Review(notes=[note], remote=next(remotes, None))

    @classmethod
    def default_gains(cls, device: Device) -> tuple[tuple[float, ...], tuple[float, ...]]:
        slots = [JOINTS.index(joint) for joint in device.joints]
        return tuple(_KP[slots].tolist()), tuple(_KD[slots].tolist())

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._is_standing_by = False
        self._is_unpowered = False
        """As far as a standby knows, its node never powered the motors, or has let them go."""
        self._held: tuple[Vector, Any, Any] | None = None
        """The position, kp and kd that a hold would keep."""

    def stand_by(self) -> None:
        """DDS takes a while to find the robot."""
        self._is_unpowered = True
        self._connect()
        self._is_standing_by = True

    def open(self) -> None:
        if self._is_standing_by:
            self._take_over()
            self._wait_for_a_state()
            if self._state is None:
                raise DeviceError(self._absence())
            return
        self._connect()
        try:
            self._wait_for_the_robot()
        except DeviceError:
            self._link.close()
            raise

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        self._receive()
        if device is self._legs and self._is_stopped and not self._has_conflict():
            self._send()
        absence = self._absence()
        if absence:
            raise DeviceError(absence)
        if self._stamp <= self._last_stamps[device.name]:
            return []
        stamp = self._stamp
        self._last_stamps[device.name] = stamp
        if device is self._legs:
            return [self._joint_state()]
        if device.kind == "imu":
            imu = self._state["imu"]
            return [
                Imu(
                    stamp=stamp,
                    orientation=xyzw(imu["quaternion"].astype(float)),
                    angular_velocity=imu["gyroscope"].astype(float),
                    linear_acceleration=imu["accelerometer"].astype(float),
                )
            ]
        remote = self._state["remote"]
        axes = np.array([-remote["lx"], remote["ly"], -remote["rx"], remote["ry"]], float)
        buttons = tuple(int(remote["keys"]) >> bit & 1 for bit in range(len(BUTTONS)))
        return [Joy(stamp=stamp, axes=axes, buttons=buttons)]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        problem = self._absence() or self._latch.fault
        if problem:
            raise DeviceError(problem)
        kp, kd = self._gains if setpoint.kp is None else (setpoint.kp, setpoint.kd)
        if setpoint.position is None:
            self._held = None
            self._fill(tau=setpoint.effort)
        else:
            self._held = setpoint.position, kp, kd
            self._fill(q=setpoint.position, dq=setpoint.velocity, tau=setpoint.effort, kp=kp, kd=kd)
        self._is_stopped = False
        self._send()

    def stop(self, device: Device, how: Stop, now: int) -> None:
        """It is sent even to a silent robot, which may still receive it."""
        if how == "hold" and self._is_unpowered:
            return
        if how == "hold" and not (self._held is None and self._absence()):
            here = self._state["motors"]["q"][self._slots].astype(float)
            self._held = self._held or (here, *self._gains)
            q, kp, kd = self._held
            self._fill(q=q, kp=kp, kd=kd)
        else:
            self._held = None
            self._fill(kd=0.0 if how == "limp" else self._options.damping)
        self._is_stopped = True
        self._send()

    def clear_fault(self, device: Device) -> None:
        self._latch.clear()

    def report(self, device: Device) -> Report:
        return Report(lost=dict(self._lost) if device is self._legs else {})

    def identify(self, device: Device) -> Sequence[Identity]:
        """Its state has a number for its model, and each motor's volts, but no serial."""
        if device is not self._legs:
            return ()
        volts = float(self._state["motors"]["vol"][self._slots].min())
        model = f"G1, machine type {self._state['mode_machine']}"
        return [Identity(model=model, supply=volts or None)]

    def close(self) -> None:
        try:
            if self._is_stopped and not self._has_conflict():
                for _ in range(_STOP_REPEATS):
                    self._send()  # one datagram may be lost
                    clock.sleep(0.004)
        finally:
            self._link.close()

    def _connect(self) -> None:
        require("cyclonedds", "cyclonedds", "The unitree driver")
        from robot_io_drivers.unitree import dds
        from robot_io_drivers.unitree.link import Link

        legs = next(device for device in self.connection.devices if device.kind == "legs")
        options = self.connection.options[legs.name]
        slots = np.array([JOINTS.index(joint) for joint in legs.joints])
        self._legs = legs
        self._options = options
        self._slots = slots
        self._gains = (_KP[slots], _KD[slots]) if legs.kp is None else (legs.kp, legs.kd)
        self._clock = DeviceClock(TICKS_PER_SECOND, 2**32)
        self._latch = FaultLatch()
        self._lost: Counter[str] = Counter()
        self._state: Any = None
        self._stamp = 0
        self._received_at = 0
        self._damaged_at = 0
        self._ticked_at = 0
        self._conflict_at = 0
        self._last_stamps = {device.name: 0 for device in self.connection.devices}
        self._command = COMMAND.blank()
        self._is_stopped = False
        self._first_sent = clock.NEVER
        self._dds = dds
        self._link = Link(options.interface, options.domain, dds.TYPES)
        self._link.advertise(dds.COMMANDS)

    def _take_over(self) -> None:
        """Takes the lost node's last command, which a hold continues, and which is no conflict."""
        data = self._link.take(self._dds.COMMANDS)
        last = None if data is None else COMMAND.unpack(data)
        if last is None:
            return
        motors = last["motors"][self._slots]
        q, kp, kd, tau = (motors[name].astype(float) for name in ("q", "kp", "kd", "tau"))
        self._is_unpowered = not (kp.any() or tau.any())
        if kp.any():
            self._held = q, kp, kd

    def _wait_for_a_state(self) -> None:
        deadline = clock.now() + _DISCOVERY_TIMEOUT
        self._receive()
        while self._state is None and clock.now() < deadline:
            clock.sleep(0.004)
            self._receive()

    def _wait_for_the_robot(self) -> None:
        self._wait_for_a_state()
        deadline = clock.now() + _CONFLICT_WAIT
        while clock.now() < deadline and not self._conflict_at:
            clock.sleep(0.004)
            self._receive()
        problem = _CONFLICT if self._conflict_at else self._absence()
        if problem:
            raise DeviceError(problem)

    def _receive(self) -> None:
        now = clock.now()
        if self._link.take(self._dds.COMMANDS):
            self._conflict_at = now
        data = self._link.take(self._dds.STATES)
        if data is None:
            return
        state = STATE.unpack(data)
        if state is None:
            self._lost["bad_packets"] += 1
            self._damaged_at = now
            return
        self._received_at = now
        if self._state is None or state["tick"] != self._state["tick"]:
            stamp = self._clock.stamp(int(state["tick"]), clock.now())
            if stamp > self._stamp:
                self._state = state
                self._stamp = stamp
                self._ticked_at = now

    def _has_conflict(self) -> bool:
        return clock.now() - self._conflict_at < 2 * _SILENCE

    def _absence(self) -> str:
        since = clock.now() - _SILENCE
        where = f"the G1 on {self._options.interface}"
        if self._ticked_at > since:
            return ""
        if self._received_at > since:
            return f"{where} is frozen: its tick stands at {self._state['tick']}. Restart it"
        if self._damaged_at > since:
            return f"{where} sends states with a wrong CRC. Check the cable, and that it is a G1"
        return (
            f"{where} is silent in DDS domain {self._options.domain}. Check its power, the cable, "
            "and that this computer has an address in 192.168.123.0/24"
        )

    def _joint_state(self) -> JointState:
        motors = self._state["motors"][self._slots]
        joints = self._legs.joints
        codes = motors["motorstate"]
        casing, winding = motors["temperature"].T
        fault = _CONFLICT if self._has_conflict() else ""
        if self._stamp < self._first_sent + _SETTLING:
            codes = codes & ~np.uint32(UNCOMMANDED)
        if codes.any():
            code = int(codes.max())
            error = next(text for bits, text in MOTOR_ERRORS.items() if code & bits)
            fault = f"{joints[codes.argmax()]} {error} ({code:#x}). Put that right"
        elif winding.max() > _MAX_WINDING_TEMPERATURE:
            fault = f"{joints[winding.argmax()]}'s winding is at {winding.max()} °C. Let it cool"
        if fault:
            fault += ", then run `robot-io reset`"
        return JointState(
            stamp=self._stamp,
            name=joints,
            position=motors["q"].astype(float),
            velocity=motors["dq"].astype(float),
            effort=motors["tau_est"].astype(float),
            temperature=casing.astype(float),
            target=self._held[0] if self._held else None,
            fault=self._latch.note(fault, self._stamp),
        )

    def _fill(self, **values: Any) -> None:
        """Motors that the station leaves out are damped."""
        motors = self._command["motors"][0]
        motors["mode"][: len(JOINTS)] = 1
        motors["kd"][: len(JOINTS)] = self._options.damping
        for name in ("q", "dq", "tau", "kp", "kd"):
            motors[name][self._slots] = 0 if values.get(name) is None else values[name]

    def _send(self) -> None:
        self._first_sent = min(self._first_sent, clock.now())
        self._command["mode_machine"] = self._state["mode_machine"]
        self._link.send(self._dds.COMMANDS, COMMAND.pack(self._command))
