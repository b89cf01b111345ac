"""Which keys go on which page."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from robot_io.hal.registry import SIMULATOR, driver_names, load_driver
from robot_io.launch_args.arguments import Arguments
from robot_io.policy import manifest
from robot_io.policy.actions.outputs import _MODES
from robot_io.policy.terms import TERMS
from robot_io.sim2real.evaluation.task import TaskFile
from robot_io.station.resolve.overlay import Overlay
from robot_io.station.schema import imperfections
from robot_io.station.schema import station as schema
from robot_io.station.schema.constraints import Constrained
from robot_io.station.schema.headset import WebXr
from tools.reference.keys import Key, as_yaml, one_line
from tools.reference.page import Page
from tools.reference.types import widened

FOLDER = Path(__file__).parents[2] / "docs/reference"


def pages() -> dict[str, Page]:
    return {
        f"{page.__name__}.md": page() for page in (station, drivers, simulation, policy, launch)
    }


def station() -> Page:
    page = Page(
        "Station file keys",
        "[Station files](docs/stations.md) explains the file. Units are SI, and angles radians. "
        "`a.b` is the key `b` under `a`; it is required only if `a` is given.",
    )
    page.section(schema.StationFile)
    page.heading(
        "`constrained`", "What the [stage](docs/evaluation.md#stages) leaves of the limits.", 3
    )
    page.section(Constrained, path="constrained.")
    page.heading("Every device")
    page.section(schema.DeviceEntry)
    sensors = [kind for kind, e in schema.ENTRIES.items() if issubclass(e, schema.SensorEntry)]
    for entry, kinds in _by_value(schema.ENTRIES).items():
        if sensors[0] in kinds:
            page.heading("Every sensor", f"That is {_listed(sensors)}.")
            page.section(schema.SensorEntry, beside=schema.DeviceEntry)
        page.heading(_listed(kinds))
        page.section(
            entry, beside=schema.SensorEntry if kinds[0] in sensors else schema.DeviceEntry
        )
    page.heading("A webxr input's hardware")
    page.section(WebXr)
    return page


def drivers() -> Page:
    page = Page(
        "Drivers' options",
        "These go in a device's `hardware` block, beside `driver`. "
        "[Hardware](docs/hardware.md#drivers) links to each driver's page.",
    )
    for name in driver_names():
        driver = load_driver(name)
        if name == SIMULATOR or not driver.__module__.startswith("robot_io_drivers."):
            continue
        text = f"Serves {_listed(driver.kinds)}."
        if driver.addresses:
            text += f" On hardware it needs {_listed(driver.addresses, 'or')}."
        page.heading(f"`{name}`", text)
        if driver.Options:
            page.section(driver.Options, path=f"{name}.")
    return page


def simulation() -> Page:
    page = Page("Keys of dynamics, imperfections and tasks", "Units are SI, and angles radians.")
    page.heading(
        "`dynamics`",
        "For each actuated device. [Sim to real](docs/sim2real.md#the-overlay) has the equations.",
    )
    page.section(Overlay)
    page.heading(
        "`imperfections`",
        "A *span* is a number, or `[low, high]`, from which one is "
        "[drawn](docs/evaluation.md#imperfections) for each episode.",
    )
    page.section(imperfections.WorldImperfections)
    page.heading("Of every device", "Under `imperfections.devices.NAME`.", 3)
    page.section(imperfections.SensorImperfections)
    page.heading("Of an actuated device", level=3)
    page.section(imperfections.ActuatorImperfections, beside=imperfections.SensorImperfections)
    page.heading("Of a camera", level=3)
    page.section(imperfections.CameraImperfections, beside=imperfections.SensorImperfections)
    page.heading("A task file", "For [`robot-io evaluate`](docs/evaluation.md#tasks).")
    page.section(TaskFile)
    return page


def policy() -> Page:
    page = Page("Policy manifest keys", "[Policies](docs/policies.md) explains the manifest.")
    page.section(manifest.Manifest)
    page.heading("An input", level=3)
    page.section(manifest.InputEntry)
    for title, text, common, kinds in (
        ("Terms", "Every term has these.", manifest.TermEntry, TERMS),
        ("Outputs", "Every `mode` has these.", manifest.OutputEntry, _MODES),
    ):
        page.heading(title, text)
        page.section(common)
        for kind, names in _by_value(kinds).items():
            page.heading(_listed(names), one_line(kind.__doc__), 3)
            page.section(kind.Entry, beside=common)
    return page


def launch() -> Page:
    page = Page(
        "Launch arguments",
        "Each is `name:=value` for `robot-io launch` and `ros2 launch`, and a keyword for "
        "`robot_io.start`. See [running a station](docs/running.md).",
    )
    keys = []
    for argument in dataclasses.fields(Arguments):
        default = "required" if argument.default_factory is dataclasses.MISSING else ""
        if argument.default is not dataclasses.MISSING:
            default = as_yaml(argument.default)
        takes = widened("text", argument.metadata["parse"])
        keys.append(Key(argument.name, takes, default, argument.metadata["description"]))
    page.table(keys)
    return page


def _by_value(named: Mapping[str, Any]) -> dict[Any, list[str]]:
    return {value: [n for n in named if named[n] is value] for value in named.values()}


def _listed(names: Iterable[str], word: str = "and") -> str:
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} {word} {last}" if others else last
