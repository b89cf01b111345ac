"""The `hardware` keys of a servo bus."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Id = Annotated[int, Field(ge=0, le=252)]
Angle = Annotated[float, Field(ge=-100, le=100)]
Ticks = Annotated[int, Field(ge=-(2**20), le=2**20)]


class ServoOptions(BaseModel):
    """The keys of one joint under `servos`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: Id | None = None
    """On the bus. Default: the calibration's, or 1, 2, … in the order of the joints."""
    sign: Literal[1, -1] = 1
    """The position is `sign` times the calibrated angle, plus `offset`."""
    offset: Angle = 0.0
    """In radians."""
    zero: Ticks | None = None
    """The tick of the model's zero, for horns that fit only one way. Default: the middle of the
    calibrated range."""
    travel: tuple[Ticks, Ticks] | None = None
    """A gripper's closed and open ticks, until it is calibrated."""
    range: tuple[Angle, Angle] | None = None
    """Low and high, under a turn wide: where a joint of over a turn is at the start."""
    old_zero: tuple[Angle, Literal[1, -1]] | None = None
    """The model's angle at the zero pose of LeRobot's old format, and the direction of that
    format's positive angles. `so101` and `koch` set it."""


class TrueServo(BaseModel):
    """How an emulated servo is really fitted. What is left out is as the station believes."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    sign: Literal[1, -1] | None = None
    """The `sign` that would be right."""
    offset: Angle | None = None
    """The `offset` that would be right."""
    zero: Annotated[int, Field(ge=0, le=4095)] | None = None
    """The encoder's own tick at the model's zero, whatever any offset or calibration says."""
    turns: Annotated[int, Field(ge=-3, le=3)] = 0
    """Whole turns that it has counted since power-up, as if turned through its seam."""
    firmware: Annotated[str, Field(pattern=r"^\d\d?(\.\d\d?)?$")] | None = None
    """Its version, such as "3.9"."""


class TrueBus(BaseModel):
    """What is physically true of an emulated bus. The driver never reads it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    supply: Annotated[float, Field(ge=3, le=30)] | None = None
    """In volts. Default: what the servos' kit comes with."""
    registers: Literal["station", "factory", "lerobot"] = "station"
    """Who last set the servos up: `calibrate servos`, nobody, or LeRobot. IDs and baud rates are
    always the station's."""
    swapped_with: str | None = None
    """A device on another servo bus, whose cable is in this one's socket, and the reverse."""
    servos: dict[str, TrueServo] = Field(default_factory=dict)
    """For each joint."""


class BusOptions(BaseModel):
    """The keys that every make of servo has."""

    port: Path | None = None
    """The serial port. After a replug, the adapter is found by its serial number, or else by its
    USB socket."""
    baud: Annotated[int, Field(ge=9600, le=4_500_000)] = 1_000_000
    """The bus's rate."""
    calibration: Path | None = None
    """A file of [either of LeRobot's formats](docs/servos.md#calibration). With none, zero is tick
    2048."""
    emulated: TrueBus = TrueBus()
    """Under emulation, [what is physically true](docs/servos.md#rehearsing-a-faulty-robot)."""


def bus_options(options: Mapping[str, Any]) -> Any:
    """The options of the device that names the bus's port and baud rate."""
    return max(options.values(), key=lambda o: len(o.model_fields_set & {"port", "baud"}))
