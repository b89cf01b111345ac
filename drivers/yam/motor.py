"""One Damiao motor, as the host knows it, and the one frame that it gets in each tick."""

import math
import struct

from robot_io.hal import clock
from robot_io_drivers.yam import damiao
from robot_io_drivers.yam.damiao import Command, Register, Reply

WATCHDOG = struct.pack("<I", round(0.4 / damiao.TIMEOUT_UNIT))
_POWER_UP = clock.SECOND
_FORGET = 3 * clock.SECOND // 10  # silent for longer, it may have let go and moved
_CLEAR_FRAMES = 4
_REWRITE_TIME = clock.SECOND // 10  # for this long after a rewrite, it is off because of that
_MAX_REWRITES = 3


class Motor:
    """Chooses each frame for one motor.

    A tick's frames must fit in the kernel's queue of ten, so set-up takes turns with the commands.
    That also gives the motor its goal before it is switched on.
    """

    def __init__(self, number: int, joint: str, centre: float | None) -> None:
        """Its zero is only known to within a turn. The turn nearest to `centre` is taken."""
        self.id = number
        self.joint = joint
        self.model = damiao.YAM[number - 1]
        self.registers: dict[int, bytes] = {}
        self.reply = Reply(damiao.OFF, 0, 0, 0, 0, 0)
        self.stamp = 0
        self.command: Command | None = None
        self._centre = centre
        self._turns = 0.0
        self._asked_at: int | None = None
        self._problem = ""
        self._clearing = 0
        self._frames = 0
        self._rewritten_at = -clock.NEVER
        self._rewrites = 0

    def __str__(self) -> str:
        return f"motor {self.id} ({self.joint})"

    @property
    def is_on(self) -> bool:
        return self.reply.state == damiao.ON

    @property
    def lacks_watchdog(self) -> bool:
        """It was found holding with its time-out lifted, as the last exit leaves it."""
        is_lifted = self.registers.get(damiao.TIMEOUT, WATCHDOG) != WATCHDOG
        return is_lifted and self.is_on and self.command is not None and not self._problem

    @property
    def fault(self) -> str:
        state = self.reply.state
        if state > damiao.ON:
            return f"{self} {damiao.ERRORS.get(state, f'reports error {state}')}"
        return f"{self} {self._problem}" if self._problem else ""

    def receive(self, answer: Reply | Register, stamp: int) -> None:
        if isinstance(answer, Register):
            self.registers[answer.address] = answer.value
            if stamp - self._rewritten_at < _REWRITE_TIME:  # it now powers up, as after any enable
                self._rewritten_at = -clock.NEVER
                self._asked_at = stamp
            if answer == (damiao.TIMEOUT, WATCHDOG):
                self._rewrites = 0
            return
        if answer.state == damiao.ON:
            self._asked_at = None
        elif self.command:
            if stamp - self._rewritten_at < _REWRITE_TIME:
                self._asked_at = self._asked_at or stamp
            if answer.state == damiao.OFF and self._asked_at is None:
                self._problem = "has lost its power"
            elif answer.state == damiao.OFF and stamp - (self._asked_at or 0) > _POWER_UP:
                self._problem = "does not power up"
            if self._problem or answer.state != damiao.OFF:
                self.release()
        if self.command is None and self._centre is not None:
            self._turns = round((answer.position - self._centre) / math.tau) * math.tau
        self.reply = answer._replace(position=answer.position - self._turns)
        self.stamp = stamp

    def drive(self, command: Command, now: int) -> None:
        if self.command is None:
            self._asked_at = None if self.is_on else now
            self._frames = 0
        self.command = command

    def release(self) -> None:
        self.command = None
        self._asked_at = None
        self.registers.pop(damiao.TIMEOUT, None)  # it may be restarted meanwhile

    def clear(self) -> None:
        self._problem = ""
        self._rewrites = 0
        has_error = self.reply.state > damiao.ON
        self._clearing = _CLEAR_FRAMES if has_error else 0  # clearing would drop one that holds

    def next_frame(self, unanswered_for: int) -> tuple[int, bytes]:
        self._frames += 1
        # Commands come first: a time-out armed on a motor that has had none would trip at once.
        sets_up = self._frames > 3 and self._frames % 2 == 0
        if unanswered_for > _FORGET:
            self.release()
        if self._clearing:
            self._clearing -= 1
            is_first = self._clearing == _CLEAR_FRAMES - 1  # it still has its old goal and gains
            return self.id, Command().pack(self.model) if is_first else damiao.CLEAR
        if self.command is None:
            return damiao.SERVICE_ID, damiao.service(self.id, damiao.POLL)
        timeout = self.registers.get(damiao.TIMEOUT)
        if sets_up and timeout is None:
            return self.read_register(damiao.TIMEOUT)
        if sets_up and self._asked_at is not None:
            is_armed = timeout == WATCHDOG
            return (self.id, damiao.ENABLE) if is_armed else self._write_timeout(WATCHDOG)
        return self._command_frame(self.command)

    def read_register(self, address: int) -> tuple[int, bytes]:
        return damiao.SERVICE_ID, damiao.service(self.id, damiao.READ, address)

    def rearm(self, now: int) -> list[tuple[int, bytes]]:
        """The frames that give it back its time-out."""
        if self._rewrites >= _MAX_REWRITES:
            self._problem = "does not take its time-out"
            return []
        self._rewrites += 1
        return self.rewrite_timeout(WATCHDOG, now)

    def rewrite_timeout(self, value: bytes, now: int) -> list[tuple[int, bytes]]:
        """The frames that set the time-out of a motor that holds. Damiao allows a register to be
        written only while its motor is off, so it is off for as long as two frames take."""
        if self.command is None:
            return []
        self._rewritten_at = now
        off = (self.id, damiao.DISABLE)
        on = (self.id, damiao.ENABLE)
        return [off, self._write_timeout(value), on, self._command_frame(self.command)]

    def _command_frame(self, command: Command) -> tuple[int, bytes]:
        turned = command._replace(position=command.position + self._turns)
        return self.id, turned.pack(self.model)

    def _write_timeout(self, value: bytes) -> tuple[int, bytes]:
        """It goes only to the motor's RAM. Nothing here saves a register."""
        return damiao.SERVICE_ID, damiao.service(self.id, damiao.WRITE, damiao.TIMEOUT, value)
