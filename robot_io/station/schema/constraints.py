"""The station's `constrained` section: what `stage:=constrained` leaves of its limits."""

from collections.abc import Collection, Mapping
from typing import Annotated

import msgspec
from pydantic import Field

from robot_io.errors import suggest
from robot_io.files.validation import NotNegative, Positive, Section, validate
from robot_io.files.yaml_file import Document
from robot_io.hal.device import Device
from robot_io.station.schema.geometry import Box
from robot_io.station.spec.stage import Constraints

Share = Annotated[Positive, Field(ge=0.01, le=1)]
_USUAL = Constraints()


class Constrained(Section):
    """The limits of a policy that is on trial."""

    speed: Share = _USUAL.speed
    """The share of the velocity limits of arms and grippers."""
    tool_speed: Positive = _USUAL.tool_speed
    """In m/s."""
    force: Share = _USUAL.force
    """The share of the force sensors' limits, and of the effort limits of hands and of [some
    grippers](docs/evaluation.md#stages). An arm keeps its effort, to carry itself."""
    tracking_error: Positive = _USUAL.tracking_error
    """How far an arm may lag, and so how hard it can push, before it stops."""
    reach: Share = _USUAL.reach
    """The box around all that a tool can reach is shrunk to this share, toward home. It keeps the
    policy's starting pose."""
    workspace: dict[str, Box] = Field(default_factory=dict)
    """For each arm, a box in place of that one. Set it, since the default knows nothing of your
    bench."""
    cmd_vel: tuple[NotNegative, NotNegative, NotNegative] = _USUAL.cmd_vel
    """The most forward, sideways and turning speed that a policy's `command` term gives."""
    trials: Annotated[int, Field(ge=1, le=100_000)] = _USUAL.trials
    """How often the policy may be started in one launch."""


def read_constraints(
    document: Document, devices: Mapping[str, Device], absent: Collection[str]
) -> Constraints:
    key = ("constrained",)
    section = validate(Constrained, document.data.get("constrained") or {}, document, key)
    arms = [name for name, device in devices.items() if device.kind == "arm"]
    for name, box in section.workspace.items():
        here = (*key, "workspace", name)
        if name not in arms and (name in devices or name not in absent):
            raise document.error(here, f'there is no arm "{name}". {suggest(name, arms)}')
        if not all(low < high for low, high in zip(box.min, box.max, strict=True)):
            raise document.error(here, "`min` must be below `max` throughout.")
    boxes = {name: (box.min, box.max) for name, box in section.workspace.items()}
    return msgspec.convert(dict(section) | {"workspace": boxes}, Constraints)
