"""AgileX's Piper and its gripper, through piper_sdk."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from robot_io.hal import (
    Device,
    DeviceError,
    Driver,
    Identity,
    JointState,
    Mode,
    Report,
    Review,
    Sample,
    Setpoint,
    Stop,
    Vector,
    clock,
    require,
)
from robot_io_drivers.common.arm_controller.catch_up import CUT_SHORT, CatchUp
from robot_io_drivers.common.can_line import (
    SILENCE,
    CanLine,
    Channel,
    Frame,
    require_arm_and_gripper,
)
from robot_io_drivers.common.fault_latch import FaultLatch
from robot_io_drivers.piper import status

_PER_RADIAN = 180_000 / math.pi
_PER_METRE = 2e6  # micrometres of opening, for one finger's travel
_POSITIONS = {"arm": (0x2A5, 0x2A6, 0x2A7), "gripper": (0x2A8,)}
_DETAILS = {"arm": (0x2A1, *range(0x251, 0x257), *range(0x261, 0x267)), "gripper": ()}
_FEEDBACK_IDS = {i for ids in (*_POSITIONS.values(), *_DETAILS.values()) for i in ids}
_DETAILS_SILENCE = clock.SECOND // 2  # the drives' states come less often
_POWER_UP = 3 * clock.SECOND
_FOLDED = 0.2  # radians from zero, for joints 2 and 3
_CLEAR = 0xAE
_TOP_SPEED = 3.0  # rad/s
_FIRMWARE = 0x4AF  # these two frames come only when asked for
_STROKE = 0x47E
_QUERY_TIMEOUT = clock.SECOND // 10
_TRUE_ZERO = (1, 6, 3)  # the first firmware whose joints 2 and 3 have the model's zero
_LAST_QUARTERED = (1, 8, 2)  # the last whose joints 1 to 3 report a quarter of their effort


class _Part:
    """What the driver knows of the arm, or of the gripper."""

    def __init__(self) -> None:
        self.latch = FaultLatch()
        self.state: JointState | None = None
        self.goal: Vector | None = None
        self.powered = False
        self.asked_at: int | None = None
        """When it was first told to power up, until it has."""
        self.catch_up: CatchUp | None = None


class PiperDriver(Driver):
    """A Piper's arm and gripper.

    The SDK's threads are not started, because its getters mix old frames with new, and its parser
    takes a short frame or an error frame for data. This driver hands it only valid frames.
    """

    kinds = ("arm", "gripper")
    option_kinds: ClassVar = {"speed": ("arm",), "grip_torque": ("gripper",)}
    addresses = ("channel",)
    back_drivable = True
    emulator = "robot_io_drivers.piper.emulator:PiperEmulator"

    class Options(BaseModel):
        """The `hardware` keys of a Piper and its gripper."""

        channel: Channel | None = None
        """The SocketCAN interface, such as `can0`."""
        speed: Annotated[int, Field(ge=1, le=100)] = 100
        """Percent of the controller's top speed, 3 rad/s. If you lower it, it must still reach the
        station's velocity limit."""
        grip_torque: Annotated[float, Field(gt=0, le=5)] = 1.0
        """N m at the gripper's motor."""

    @classmethod
    def command_modes(cls, device: Device, options: Mapping[str, Any]) -> Sequence[Mode]:
        return ("position", "velocity")

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        require_arm_and_gripper(devices, 200)
        return Review()

    def open(self) -> None:
        require("piper_sdk", "piper_sdk", "The piper driver")
        import can
        from piper_sdk import C_PiperInterface_V2, LogLevel

        devices = self.connection.devices
        arm = next(device for device in devices if device.kind == "arm")
        self._arm = arm
        options = self.connection.options[arm.name]
        channel = options.channel
        top_speed = _TOP_SPEED * options.speed / 100
        if options.speed < 100 and max(arm.limits.velocity) > top_speed:
            raise DeviceError(
                f"at `speed: {options.speed}` it would lag, and move on after a stop. Raise that, "
                f"or lower its velocity limit to {top_speed:g}"
            )
        self._message = can.Message
        self._sdk = C_PiperInterface_V2(
            channel, judge_flag=False, can_auto_init=False, logger_level=LogLevel.SILENT
        )
        self._parts = {device.name: _Part() for device in devices}
        self._received_at = dict.fromkeys(_FEEDBACK_IDS, 0)
        self._line = CanLine(channel, lambda: self._connect(channel))
        self._firmware: tuple[int, ...] = ()
        self._stroke: int | None = None
        try:
            self._wait_for_feedback()
            self._query_settings()
        except DeviceError:
            self.close()
            raise

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        self._receive()
        part = self._parts[device.name]
        self._require_present(device)
        stamp = min(self._received_at[i] for i in _POSITIONS[device.kind])
        if part.state and stamp <= part.state.stamp:
            return []
        measure = self._measure_arm if device.kind == "arm" else self._measure_gripper
        state, codes = measure(device, stamp)
        off = [j for j, c in zip(device.joints, codes, strict=True) if not c & status.ENABLED]
        if off and part.goal is not None and not state.fault:
            if part.asked_at is None:
                state.fault = f"{off[0]} has lost its power"
            elif stamp - part.asked_at > _POWER_UP:
                state.fault = f"{off[0]} does not power up"
        part.powered = not off
        if part.powered:
            part.asked_at = None
        if state.fault:
            state.fault += ". Put that right, and run `robot-io reset`"
        state.fault = part.latch.note(state.fault, stamp)
        if state.fault and device is self._arm and part.goal is not None:
            self._send_goal(state.position)  # or it goes on to its old goal when the error passes
            part.goal = None
        state.target = None if off or state.fault else part.goal
        part.state = state
        return [state]

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        part = self._parts[device.name]
        options = self.connection.options[device.name]
        if setpoint.position is None or setpoint.mode == "pd":
            raise DeviceError("a Piper takes positions and velocities only")
        # Frames that nobody takes wait in the kernel, and would be obeyed on its return.
        self._line.require_ready(self._absence(device), part.latch, setpoint)
        if part.goal is None and not part.powered:
            part.asked_at = now
        goal = setpoint.position
        if not part.powered and part.state:
            goal = part.state.position
            part.catch_up = CatchUp(device, goal)  # the setpoints move on while it powers up
        elif part.catch_up:
            velocity = 0 * goal if setpoint.velocity is None else setpoint.velocity
            goal = part.catch_up.toward(goal, velocity)
        part.goal = goal
        if device.kind == "gripper":
            self._sdk.GripperCtrl(round(goal[0] * _PER_METRE), round(options.grip_torque * 1e3), 1)
            return
        self._send_goal(goal)  # before it is let go to an old one
        self._sdk.MotionCtrl_2(status.CAN_CONTROL, status.MOVE_JOINTS, options.speed, 0)
        if not part.powered:
            self._sdk.EnableArm(7)

    def stop(self, device: Device, how: Stop, now: int) -> None:
        if how == "hold":
            return  # it goes to its last goal, and stays there
        self._require_present(device)
        self._parts[device.name].goal = None
        if device.kind == "gripper":
            self._sdk.GripperCtrl(0, 0, 0)
        elif how == "damp":
            self._sdk.EmergencyStop(1)
        else:
            for joint in range(1, 7):  # 7 would take the gripper too
                self._sdk.DisableArm(joint)

    def clear_fault(self, device: Device) -> None:
        part = self._parts[device.name]
        if not (part.latch.fault and part.state):
            return
        self._require_present(device)
        if device.kind == "gripper":
            torque = round(self.connection.options[device.name].grip_torque * 1e3)
            opening = round(part.state.position[0] * _PER_METRE)
            self._sdk.GripperCtrl(opening, torque, 3 if part.powered else 2)
        elif any(code & bit for code in self._drive_codes() for bit in status.JOINT):
            self._send_goal(part.state.position)  # it may have been moved since
            self._sdk.JointConfig(7, 0, 0, 0x7FFF, _CLEAR)
        elif self._controller_fault():
            is_held = any(code & status.ENABLED for code in self._drive_codes())
            if is_held and np.abs(part.state.position[1:3]).max() > _FOLDED:
                raise DeviceError(
                    "its own reset cuts the power, and it would fall. Fold it by hand and reset "
                    "again, or support it and switch it off and on"
                )
            self._sdk.ResetPiper()
        part.goal = None
        part.catch_up = None
        part.latch.clear()

    def interrupt(self, device: Device) -> None:
        part = self._parts[device.name]
        if part.catch_up and part.catch_up.is_behind:
            part.latch.trip(CUT_SHORT)

    def report(self, device: Device) -> Report:
        if device is not self._arm:
            return Report()
        warning = status.WARNINGS.get(self._sdk.GetArmStatus().arm_status.arm_status, "")
        if not (warning or self._firmware):
            warning = "it did not tell its firmware, so its efforts are unknown"
        return Report(lost=dict(self._line.lost), warning=f"{warning}." if warning else "")

    def identify(self, device: Device) -> Sequence[Identity]:
        if device is not self._arm:
            return ()
        whole = Identity(model="Piper")
        if self._firmware:
            is_old = self._firmware < _TRUE_ZERO
            problem = "its joints 2 and 3 have an older zero. Update its firmware" if is_old else ""
            firmware = "{}.{}-{}".format(*self._firmware)
            whole = Identity(model="Piper", firmware=firmware, problem=problem)
        drives = zip(device.joints, _six(self._sdk.GetArmLowSpdInfoMsgs(), "motor"), strict=True)
        return [whole, *(Identity(part=joint, supply=drive.vol / 10) for joint, drive in drives)]

    def close(self) -> None:
        self._line.close()

    def _wait_for_feedback(self) -> None:
        deadline = clock.now() + clock.SECOND
        while True:
            self._receive()
            try:
                for device in self.connection.devices:
                    self._require_present(device)
            except DeviceError:
                if clock.now() > deadline:
                    raise
                clock.sleep(0.005)
            else:
                return

    def _query_settings(self) -> None:
        """Asks for the firmware and the gripper's stroke. Old firmware does not tell the stroke."""
        for _ in range(3):
            self._sdk.SearchPiperFirmwareVersion()
            self._sdk.ArmParamEnquiryAndConfig(4)
            deadline = clock.now() + _QUERY_TIMEOUT
            while clock.now() < deadline and not (self._firmware and self._stroke is not None):
                clock.sleep(0.005)
                self._receive()
            if self._firmware and self._stroke is not None:
                break
        if self._stroke == 0 and len(self._parts) > 1:
            raise DeviceError(
                "its gripper's stroke has not been set, so that would read zero and never move. "
                "Set it with piper_sdk's V2_gripper_param_config.py, or give `gripper: null`"
            )

    def _send_goal(self, goal: Vector) -> None:
        """Sends a goal within range. Folded, it can be just past an end, but takes no such goal."""
        ends = np.array([(joint.lower, joint.upper) for joint in self._arm.model_joints]).T
        self._sdk.JointCtrl(*(round(angle * _PER_RADIAN) for angle in goal.clip(*ends)))

    def _connect(self, channel: str) -> list[Any]:
        try:
            self._sdk.CreateCanBus(channel, "virtual" if self.connection.emulator else "socketcan")
        except ConnectionError as error:
            raise OSError(error.__context__ or error) from None
        port = self._sdk.GetCanBus()
        if port.recv_bus is None:
            raise OSError("it does not open")
        return [port.recv_bus, port.send_bus]

    def _receive(self) -> None:
        frames = self._line.receive()
        for frame in frames:
            if frame.id in (_FIRMWARE, _STROKE):
                self._receive_answer(frame)
        newest = {frame.id: frame for frame in frames if frame.id in _FEEDBACK_IDS}
        for identifier, data, stamp in newest.values():
            self._sdk.ParseCANFrame(self._message(arbitration_id=identifier, data=data))
            self._received_at[identifier] = stamp

    def _receive_answer(self, frame: Frame) -> None:
        self._sdk.ParseCANFrame(self._message(arbitration_id=frame.id, data=frame.data))
        if frame.id == _STROKE:
            answer = self._sdk.GetGripperTeachingPendantParamFeedback()
            self._stroke = answer.arm_gripper_teaching_param_feedback.max_range_config
            return
        version = re.fullmatch(r"S-V(\d)\.(\d)-(\d)", str(self._sdk.GetPiperFirmwareVersion()))
        if version:
            self._firmware = tuple(map(int, version.groups()))

    def _require_present(self, device: Device) -> None:
        absence = self._absence(device)
        if absence:
            raise DeviceError(absence)

    def _absence(self, device: Device) -> str:
        """Why the device counts as missing, or nothing. Its frames have no counter, so each kind
        of frame is timed by itself."""
        now = clock.now()
        where = f"the Piper on {self._line.channel}"
        if now - max(self._received_at.values()) > SILENCE:
            return f"{where} is silent. Check its power and cable, and that it is not a leader"
        for ids, timeout in ((_POSITIONS, SILENCE), (_DETAILS, _DETAILS_SILENCE)):
            for identifier in ids[device.kind]:
                if now - self._received_at[identifier] > timeout:
                    return (
                        f"{where} is not sending its {device.kind}'s frame {identifier:#x}. "
                        "Check the cables along it, and switch it off and on"
                    )
        return ""

    def _measure_arm(self, device: Device, stamp: int) -> tuple[JointState, list[int]]:
        angles = self._sdk.GetArmJointMsgs().joint_state
        codes = self._drive_codes()
        motors = _six(self._sdk.GetArmHighSpdInfoMsgs(), "motor")
        drives = _six(self._sdk.GetArmLowSpdInfoMsgs(), "motor")
        effort = np.array([motor.effort for motor in motors]) / 1e3
        if self._firmware <= _LAST_QUARTERED:
            effort[:3] *= 4
        fault = status.drive_fault(device.joints, codes, status.JOINT)
        state = JointState(
            stamp=stamp,
            name=device.joints,
            position=np.array(_six(angles, "joint")) / _PER_RADIAN,
            velocity=np.array([motor.motor_speed for motor in motors]) / 1e3,
            effort=effort if self._firmware else None,
            temperature=np.array([drive.motor_temp for drive in drives], float),
            fault=fault or self._controller_fault(),
        )
        return state, codes

    def _measure_gripper(self, device: Device, stamp: int) -> tuple[JointState, list[int]]:
        gripper = self._sdk.GetArmGripperMsgs().gripper_state
        state = JointState(
            stamp=stamp,
            name=device.joints,
            position=np.array([gripper.grippers_angle / _PER_METRE]),
            fault=status.drive_fault(device.joints, [gripper.status_code], status.GRIPPER),
        )
        return state, [gripper.status_code]

    def _drive_codes(self) -> list[int]:
        return [drive.foc_status_code for drive in _six(self._sdk.GetArmLowSpdInfoMsgs(), "motor")]

    def _controller_fault(self) -> str:
        reported = self._sdk.GetArmStatus().arm_status
        return status.controller_fault(int(reported.ctrl_mode), int(reported.arm_status))


def _six(message: Any, prefix: str) -> list[Any]:
    return [getattr(message, f"{prefix}_{number}") for number in range(1, 7)]
