"""A force sensor's `payload` key."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from robot_io.files.validation import NotNegative, Number, Section

_Metres = Annotated[Number, Field(ge=-2, le=2)]  # more is a figure in millimetres


class Payload(Section):
    """What a force sensor carries."""

    mass: Annotated[NotNegative, Field(le=100)]
    """Of all that is beyond the sensor, in kg."""
    center: tuple[_Metres, _Metres, _Metres] = (0, 0, 0)
    """Its centre of mass, in metres, in the sensor's frame."""


class ModelledPayload(Payload):
    """The model has the figures."""


def _or_model(value: object) -> object:
    """Also takes `model`."""
    if value == "model":
        return ModelledPayload(mass=0)
    if not (value is None or isinstance(value, dict)):
        raise ValueError("expected `model`, or {mass: KG, center: [X, Y, Z]}")
    return value


PayloadKey = Annotated[Payload | None, BeforeValidator(_or_model)]
