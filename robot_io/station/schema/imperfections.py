"""The keys under `imperfections`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PlainValidator

from robot_io.files.validation import EVERY, Section


def _span(least: float, most: float) -> PlainValidator:
    def read(value: Any) -> tuple[float, float]:
        try:  # through text, so that `true` is no number
            low, high = (float(str(end)) for end in (value if type(value) is list else [value] * 2))
        except ValueError:
            raise ValueError("expected a number, or [low, high]") from None
        if not all(least <= end <= most for end in (low, high)):
            raise ValueError(f"should be from {least:g} to {most:g}")
        if low > high:
            raise ValueError("the low end should come first")
        return low, high

    bounds = ""
    if most < 1e6:
        bounds = f" from {least:g} to {most:g}"
    elif least >= 0:
        bounds = f" ≥ {least:g}"
    read.__doc__ = f"Takes a span{bounds}."
    return PlainValidator(read)


def _for_all(value: object) -> object:
    """Also takes one span, drawn separately for each."""
    return value if isinstance(value, dict) else {EVERY: value}


def _as_change(value: object) -> object:
    """Also takes a span to set."""
    return value if isinstance(value, dict) else {"set": value}


Span = tuple[float, float]
Signed = Annotated[Span, _span(-1e9, 1e9)]
Size = Annotated[Span, _span(0, 1e6)]
Factor = Annotated[Span, _span(0, 100)]
Seconds = Annotated[Span, _span(0, 0.9)]
Sizes = Annotated[dict[str, Size], BeforeValidator(_for_all)]
Factors = Annotated[dict[str, Factor], BeforeValidator(_for_all)]


class Offset(Section):
    """A change of a pose."""

    x: Signed | None = None
    """In metres."""
    y: Signed | None = None
    """In metres."""
    z: Signed | None = None
    """In metres."""
    roll: Signed | None = None
    """In radians."""
    pitch: Signed | None = None
    """In radians."""
    yaw: Signed | None = None
    """In radians."""


class SensorImperfections(Section):
    """What is wrong with the samples of any device."""

    sensing_delay: Seconds | None = None
    """A sample is this late, and is stamped as it arrives. For a delay that robot_io knows of, use
    `latency` and `simulate_latency`."""
    sensing_jitter: Seconds | None = None
    """A sample is later by up to this."""
    dropped: Annotated[Span, _span(0, 1)] | None = None
    """The share of samples that are lost."""
    noise: dict[str, Size] = {}
    """For each field, a Gaussian's standard deviation. The fields are `position`, `velocity` and
    `effort`; `force` and `torque`; `image` (in levels of 255) and `depth`; and `orientation`,
    `angular_velocity`, `linear_velocity` and `linear_acceleration`. This and the next three change
    what is reported; a servo's own loop goes by the truth."""
    bias: dict[str, Signed] = {}
    """For each field, an offset, drawn for each joint or axis."""
    drift: dict[str, Signed] = {}
    """For each field, an offset a second, drawn for each joint or axis."""
    resolution: dict[str, Size] = {}
    """For each field, the step of quantisation."""


class CameraImperfections(SensorImperfections):
    """What is wrong with a camera."""

    pose: Offset = Offset()
    """Its error, along its link's axes and about its own. TF does not show it."""


class ActuatorImperfections(SensorImperfections):
    """What is wrong with a device that moves."""

    actuation_delay: Seconds | None = None
    """A write is this late. Writes take effect at a step of the physics, and keep their order."""
    actuation_jitter: Seconds | None = None
    """A write is later by up to this."""
    backlash: Sizes = {}
    """The width of each joint's play, within which the servo's stiffness exerts nothing."""
    friction: Sizes = {}
    """Dry friction to add to each joint."""
    kp_scale: Factors = {}
    """A factor on each joint's stiffness."""
    kd_scale: Factors = {}
    """A factor on each joint's damping gain."""
    damping_scale: Factors = {}
    """A factor on each joint's own damping."""
    armature_scale: Factors = {}
    """A factor on each joint's armature."""
    friction_scale: Factors = {}
    """A factor on each joint's dry friction."""
    torque_scale: Factors = {}
    """A factor on each joint's effort limit."""
    drive_scale: Factors = {}
    """One factor on each joint's gains, damping, armature, dry friction and effort limit."""


class Push(Section):
    """A force that is applied to a body again and again."""

    force: Size
    """In N."""
    every: Annotated[Span, _span(0.01, 1e6)] = (2.0, 2.0)
    """Seconds between pushes."""
    lasting: Size = (0.1, 0.1)
    """Seconds that each lasts."""


class Start(Section):
    """How the start of a run differs from home."""

    joints: Annotated[dict[str, Signed], BeforeValidator(_for_all)] = {}
    """Added to each joint's home."""
    bodies: dict[str, Offset] = {}
    """Added to each body's pose at home."""


Change = Annotated[dict[Literal["set", "scale", "add"], Signed], BeforeValidator(_as_change)]


class WorldImperfections(Section):
    """Everything that varies in the simulator."""

    devices: dict[str, Any] = {}
    """Those of each simulated device. Takes [`{DEVICE: keys}`](#of-every-device)."""
    mass_scale: Annotated[
        dict[str, Annotated[Span, _span(0.01, 100)]], BeforeValidator(_for_all)
    ] = {}
    """A factor on each body's mass and inertia."""
    contact_friction_scale: Factor | None = None
    """One factor on the friction of every contact."""
    pushes: dict[str, Push] = {}
    """For each body, level pushes, each in a random direction."""
    lighting: Factor | None = None
    """A factor on every light."""
    colours: Annotated[dict[str, Annotated[Span, _span(-1, 1)]], BeforeValidator(_for_all)] = {}
    """For each body or geom, added to red, green and blue (0 to 1) separately."""
    model: dict[str, Change] = {}
    """Any real-valued attribute of MuJoCo's model, as `KIND.NAME.ATTRIBUTE` or `option.ATTRIBUTE`,
    perhaps with an index after it. The kinds are `body`, `joint`, `geom`, `site`, `camera`,
    `light`, `material`, `pair`, `equality`, `tendon` and `actuator`."""
    start: Start = Start()
    """Offsets from home, drawn once a run."""
