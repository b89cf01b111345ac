"""Bota's serial sensors (SensONE, Rokubi, MiniONE) of the first generation."""

from pathlib import Path

from pydantic import BaseModel

from robot_io.hal import DeviceClock, clock
from robot_io_drivers.bota import protocol
from robot_io_drivers.common.force_stream import ForceStream, Reading
from robot_io_drivers.serial_link import SerialLink

_SINC_LENGTHS = (512, 256, 128, 64)
_MICROSECOND = 1000


class BotaDriver(ForceStream):
    """Sets the sensor's filter up, and reads its binary stream."""

    addresses = ("port",)
    emulator = "robot_io_drivers.bota.emulator:BotaEmulator"
    fastest = protocol.SINC_RATE / _SINC_LENGTHS[-1]
    opening_time = 4.0  # opening the port may reboot it

    class Options(BaseModel):
        """The `hardware` keys of a Bota sensor."""

        port: Path | None = None
        """The serial port."""
        temperature_compensation: bool = False
        """The sensor's own."""

    def connect(self) -> None:
        # Twice the device's rate, so that each tick finds a new frame.
        fitting = (n for n in _SINC_LENGTHS if protocol.SINC_RATE / n >= 2 * self.device.rate)
        self._sinc = next(fitting, _SINC_LENGTHS[-1])
        self.period = clock.SECOND * self._sinc // protocol.SINC_RATE
        self._link = SerialLink(self.options.port, protocol.BAUD)
        self._begin()

    def _begin(self) -> None:
        """Queues the set-up commands. None of them saves anything in the sensor."""
        compensated = self.options.temperature_compensation
        self._commands = [
            b"C",
            b"c,%d,1,0,%d" % (compensated, protocol.BAUD_CODE),  # calibrated, and binary
            b"f,%d,0,0,1" % self._sinc,  # no chopping, spike filter or FIR
            b"R",
        ]
        self._text = b""
        self._opening = self._link.openings
        self._framer = protocol.framer()
        self._clock = DeviceClock(1e6, 2**32)
        self._ticks: int | None = None

    def restart(self) -> None:
        self._begin()
        self._link.write(self._commands[0])

    def receive(self) -> list[Reading]:
        data = self._link.read()
        if self._opening != self._link.openings:  # replugged, it streams by its own defaults
            self.restart()
            return []
        if self._commands:  # until it is set up, its frames may be of any kind
            self._set_up(data)
            return []
        readings = []
        arrival = clock.now()
        for frame in self.frames(self._framer, data):
            reading, ticks = protocol.parse(frame)
            if self._ticks is not None:
                elapsed = (ticks - self._ticks) % 2**32 * _MICROSECOND
                if self.period < elapsed < clock.SECOND:
                    reading = reading._replace(periods=round(elapsed / self.period))
            readings.append(reading._replace(stamp=self._clock.stamp(ticks, arrival)))
            self._ticks = ticks
        return readings

    def silence(self) -> str:
        problem = "sends no data"
        if self._commands:
            problem = f"does not take the command {self._commands[0].decode()}"
        return (
            f"the Bota sensor on {self._link.port} {problem}. "
            "Check its cable and power; it must be of the first serial generation, at 460800 baud"
        )

    def close(self) -> None:
        self._link.close()

    def _set_up(self, data: bytes) -> None:
        self._text = self._text[-16:] + data
        if protocol.acknowledgement(self._commands[0]) in self._text:
            del self._commands[0]
            self._text = b""
            self.postpone_restart()
            if self._commands:
                self._link.write(self._commands[0])
