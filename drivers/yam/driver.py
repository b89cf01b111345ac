"""I2RT's YAM and its linear gripper: Damiao motors on python-can."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, Field

from robot_io.hal import (
    Connection,
    Device,
    DeviceError,
    Driver,
    Identity,
    Report,
    Review,
    Sample,
    Setpoint,
    Stop,
    clock,
    require,
)
from robot_io_drivers.common.can_line import SILENCE, CanLine, Channel, require_arm_and_gripper
from robot_io_drivers.common.gravity import Gravity
from robot_io_drivers.yam import damiao
from robot_io_drivers.yam.chain import Chain
from robot_io_drivers.yam.motor import Motor

_Scale = Annotated[float, Field(ge=0, le=1.5)]
_SLOWEST = 20  # Hz
_ROUND = 0.004  # seconds for a frame to each motor, and the answers
_REARMING = clock.SECOND // 50  # between motors, whose frames must fit in the kernel's queue


class YamDriver(Driver):
    """A YAM's arm and gripper. A motor only ever replies, and lets go after 400 ms without a
    command. So in any tick with no write, `read` repeats the hold, or else polls."""

    kinds = ("arm", "gripper")
    option_kinds: ClassVar = {
        "gravity_scale": ("arm",),
        "weightless": ("arm",),
        "closed_at": ("gripper",),
    }
    has_watchdog = True
    standby_after = 0.25
    back_drivable = True
    addresses = ("channel",)
    emulator = "robot_io_drivers.yam.emulator:YamEmulator"

    class Options(BaseModel):
        """The `hardware` keys of a YAM and its gripper."""

        channel: Channel | None = None
        """The SocketCAN interface, such as `can0`."""
        gravity_scale: Annotated[list[_Scale], Field(min_length=6, max_length=6)] = [1.0] * 6
        """A factor on each joint's gravity torque. I2RT uses `[1, 1.1, 1.1, 1.2, 1, 1]`."""
        weightless: bool = False
        """Adds gravity to effort and PD commands too, so that zero effort floats. `backend:=sim`
        does not."""
        closed_at: Annotated[float, Field(ge=-5.5, le=12)] = 0.0
        """The gripper motor's angle with the fingers closed. [Switch the arm on with them
        closed](docs/can_arms.md#yam)."""

    @classmethod
    def review(cls, devices: Sequence[Device], options: Mapping[str, Any]) -> Review:
        require_arm_and_gripper(devices, 400)
        for device in devices:
            if device.rate < _SLOWEST:
                raise DeviceError(
                    f"its motors need commands at {_SLOWEST} Hz or more. Raise `rate`"
                )
        return Review(notes=["if the computer or the cable fails, it sinks after 400 ms."])

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._arm = next(device for device in connection.devices if device.kind == "arm")
        self._standing_by: Gravity | None = None

    def stand_by(self) -> None:
        """What is slow is done now, since the motors will wait for only 400 ms."""
        require("can", "python-can", "The yam driver")
        self._standing_by = Gravity(self.connection.model(), self._arm.joints)

    def open(self) -> None:
        require("can", "python-can", "The yam driver")
        import can

        devices = self.connection.devices
        options = self.connection.options
        arm = self._arm
        gravity = self._standing_by or Gravity(self.connection.model(), arm.joints)
        self._rearmed_at = 0
        self._chains = {
            d.name: Chain(d, options[d.name], gravity if d is arm else None) for d in devices
        }
        self._motors = {m.id: m for chain in self._chains.values() for m in chain.motors}
        self._chain_of = {m.id: chain for chain in self._chains.values() for m in chain.motors}
        self._asked_at = dict.fromkeys(self._motors, 0)
        """When each was first sent a frame that it has not answered since."""
        self._conflict_at = -clock.NEVER
        """When another program last commanded a motor."""
        self._is_shared = False
        """Another program has sent on this bus."""
        channel = options[arm.name].channel
        kind = "virtual" if self.connection.emulator else "socketcan"
        self._line = CanLine(channel, lambda: [can.Bus(channel, kind, ignore_config=True)])
        try:
            self._check_motors()
        except DeviceError:
            self._line.close()
            raise

    def read(self, device: Device, now: int) -> Sequence[Sample]:
        chain = self._chains[device.name]
        for motor, answer, stamp in self._answers():
            owner = self._chain_of[motor.id]
            if motor is owner.motors[0]:  # after a late tick, two rounds of replies can be waiting
                owner.sample(self._conflict(now))
            motor.receive(answer, stamp)
        if not chain.is_mid_round:
            chain.sample(self._conflict(now))
        samples = chain.take_samples()
        absence = self._absence(chain, now)
        if not chain.written:
            self._rest(chain, now)
        chain.written = False
        if absence:
            raise DeviceError(absence)
        return samples

    def write(self, device: Device, setpoint: Setpoint, now: int) -> None:
        chain = self._chains[device.name]
        self._line.require_ready(
            self._absence(chain, now) or self._conflict(now), chain.latch, setpoint
        )
        chain.follow(setpoint, now)
        chain.written = True
        self._send(chain, now)

    def stop(self, device: Device, how: Stop, now: int) -> None:
        chain = self._chains[device.name]
        chain.mode = how
        chain.written = False
        self._rest(chain, now)

    def clear_fault(self, device: Device) -> None:
        chain = self._chains[device.name]
        chain.latch.clear()
        for motor in chain.motors:
            motor.clear()

    def report(self, device: Device) -> Report:
        return Report(lost=dict(self._line.lost) if device is self._arm else {})

    def identify(self, device: Device) -> Sequence[Identity]:
        motors = self._chains[device.name].motors
        self._read_registers(motors, (damiao.FIRMWARE, damiao.SERIAL))
        return [
            Identity(
                part=motor.joint,
                model=motor.model.name,
                serial=str(int.from_bytes(motor.registers[damiao.SERIAL], "little")),
                firmware=motor.registers[damiao.FIRMWARE].decode("ascii", "backslashreplace"),
            )
            for motor in motors
        ]

    def close(self) -> None:
        """A holding arm has its time-out lifted, or it would drop 400 ms from now."""
        resting = [c for c in self._chains.values() if c.mode == "hold" and not c.written]
        holding = [motor for chain in resting for motor in chain.motors if motor.command]
        with contextlib.closing(self._line):
            sinking = [motor for motor in holding if not self._lift_timeout(motor)]
        if sinking:
            names = ", ".join(map(str, sinking))
            raise DeviceError(f"{names} will not go on holding. Support the arm")

    def _lift_timeout(self, motor: Motor) -> bool:
        """Whether it now holds without commands."""
        with contextlib.suppress(DeviceError):
            for _ in range(3):
                asked = clock.now()
                for frame in motor.rewrite_timeout(bytes(4), asked):
                    self._line.send(*frame)
                for _ in range(4):
                    clock.sleep(_ROUND)
                    self._receive()
                    is_lifted = motor.registers.get(damiao.TIMEOUT) == bytes(4)
                    if is_lifted and motor.is_on and motor.stamp > asked:
                        return True
        return False

    def _read_registers(self, motors: list[Motor], addresses: Iterable[int]) -> None:
        for address in addresses:
            self._ask(
                motors,
                partial(Motor.read_register, address=address),
                lambda motor, asked=address: asked in motor.registers,  # type: ignore[misc]
            )

    def _check_motors(self) -> None:
        motors = list(self._motors.values())
        if not self._standing_by:
            clock.sleep(1.2 / _SLOWEST)
        self._receive()
        if self._is_shared:
            raise DeviceError(f"another program is using {self._line.channel}. End it first")
        self._read_registers(motors, damiao.DM4310.registers)
        for motor in motors:
            expected = motor.model.registers
            wrong = [a for a, value in expected.items() if motor.registers[a] != value]
            if wrong:
                raise DeviceError(
                    f"{motor} is not set up as a YAM's {motor.model.name} in MIT mode: its "
                    f"register {wrong[0]} differs. Check it with I2RT's motor tool"
                )
        self._ask(motors, lambda motor: motor.next_frame(0), lambda motor: motor.stamp > 0)

    def _ask(
        self,
        motors: list[Motor],
        request: Callable[[Motor], tuple[int, bytes]],
        is_answered: Callable[[Motor], bool],
    ) -> None:
        for _ in range(100):
            motors = [motor for motor in motors if not is_answered(motor)]
            if not motors:
                return
            for motor in motors:
                self._line.send(*request(motor))
            clock.sleep(_ROUND)
            self._receive()
        raise DeviceError(self._silence_of(motors))

    def _receive(self) -> None:
        for motor, answer, stamp in self._answers():
            motor.receive(answer, stamp)

    def _answers(self) -> Iterator[tuple[Motor, damiao.Reply | damiao.Register, int]]:
        for identifier, data, stamp in self._line.receive():
            if identifier in self._motors:
                self._conflict_at = stamp
            if identifier in self._motors or identifier == damiao.SERVICE_ID:
                self._is_shared = True
            motor = self._motors.get(identifier - damiao.REPLY_OFFSET)
            if motor is None:
                continue
            answer = damiao.parse(data, motor.id, motor.model)
            if answer is None:
                self._line.lost["bad_packets"] += 1
            else:
                self._asked_at[motor.id] = 0
                yield motor, answer, stamp

    def _conflict(self, now: int) -> str:
        """Says so if another program commands the motors. This one then sends no commands, since
        a motor would alternate between the two."""
        if now - self._conflict_at < 2 * SILENCE:
            return f"another program is commanding {self._line.channel}"
        return ""

    def _rest(self, chain: Chain, now: int) -> None:
        if chain.mode != "limp" and not self._conflict(now):
            chain.rest(now)
        else:
            for motor in chain.motors:
                motor.release()
        self._send(chain, now)

    def _send(self, chain: Chain, now: int) -> None:
        for motor in chain.motors:
            since = self._asked_at[motor.id] or now
            self._asked_at[motor.id] = since
            if chain.mode == "limp" and motor.is_on and not self._conflict(now):
                frames = [(motor.id, damiao.DISABLE)]
            elif motor.lacks_watchdog and now > self._rearmed_at + _REARMING:
                frames = motor.rearm(now)
                self._rearmed_at = now
            else:
                frames = [motor.next_frame(now - since)]
            for frame in frames:
                self._line.send(*frame)

    def _absence(self, chain: Chain, now: int) -> str:
        silent = [m for m in chain.motors if 0 < self._asked_at[m.id] < now - SILENCE]
        return self._silence_of(silent) if silent else ""

    def _silence_of(self, motors: list[Motor]) -> str:
        first = min(motors, key=lambda motor: motor.id)
        cable = "the power and the CAN cable" if first.id == 1 else "the cable before it"
        return f"{first} on {self._line.channel} does not answer. Check {cable}"
