"""The launch arguments, declared once for `ros2 launch`, `robot-io launch` and Python."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from robot_io.errors import InputError, suggest

BACKENDS = ("sim", "hardware", "emulated")


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f'"{text}" is not known. {suggest(text, choices)}')
        return text.lower()

    parse.__doc__ = f"Takes one of {', '.join(f'`{choice}`' for choice in choices)}."
    return parse


def _backends(text: str) -> dict[str, str]:
    """`sim,wrist:hardware` gives {"": "sim", "wrist": "hardware"}.

    Takes `sim`, `emulated` or `hardware`, then any `,DEVICE:BACKEND`.
    """
    chosen: dict[str, str] = {}
    for part in text.split(","):
        device, _, backend = (word.strip() for word in part.rpartition(":"))
        if device in chosen:
            raise ValueError(f"{device or 'the default'} is given twice.")
        chosen[device] = _one_of(*BACKENDS)(backend)
    return {"": "sim", **chosen}


def _seconds(text: str) -> float:
    """Takes a number > 0."""
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < 1e9:
        raise ValueError("give a positive number of seconds, such as 10 or 2.5.")
    return seconds


def _switch(text: str) -> bool:
    """Takes `true` or `false`; also `on`, `off`, `yes`, `no`, `1` and `0`."""
    word = _one_of("true", "false", "on", "off", "yes", "no", "1", "0")(text)
    return word in ("true", "on", "yes", "1")


def _count(text: str) -> int:
    """Takes a whole number ≥ 0."""
    if not (text.isdecimal() and int(text) < 2**63):
        raise ValueError("give a whole number, zero or more.")
    return int(text)


def _namespace(text: str) -> str:
    """Takes a ROS name of up to 100 characters."""
    name = text.strip("/")
    if name and (len(name) > 100 or not re.fullmatch(r"[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.A)):
        raise ValueError("use letters, digits and underscores, and start with a letter.")
    return name


def _console(text: str) -> str:
    # Imported late, since an e-stop must not wait for ssl.
    from robot_io.launch_args.console_address import split_address

    text = {"true": "on", "false": "off"}.get(text.lower(), text.lower())
    if text != "off":
        split_address(text)
    return text


def _xr(text: str) -> str:
    from robot_io.launch_args.headset_address import split_route

    if text.lower() != "off":
        split_route(text.lower())
    return text.lower()


def _about(description: str, parse: Callable[[str], object] = str) -> dict[str, Any]:
    return {"description": description, "parse": parse}


@dataclass(frozen=True)
class Arguments:
    """The arguments of one launch. Each field has its description and its parser."""

    station: str = field(metadata=_about("A built-in station's name, or a station file."))
    backend: dict[str, str] = field(
        default_factory=lambda: {"": "sim"},
        metadata=_about(
            "sim (default), emulated or hardware; per device: sim,arm:hardware.", _backends
        ),
    )
    policy: str = field(
        default="", metadata=_about("A built-in policy, a manifest, or a packed .onnx.")
    )
    shadow: bool = field(
        default=False, metadata=_about("Run and record the policy, but let others drive.", _switch)
    )
    record: str = field(default="", metadata=_about("The folder to record episodes in."))
    duration: float | None = field(
        default=None, metadata=_about("Seconds to run once enabled (default: no end).", _seconds)
    )
    clock: str = field(
        default="real",
        metadata=_about("real (default), or lockstep for sim.", _one_of("real", "lockstep")),
    )
    transport: str = field(
        default="auto",
        metadata=_about(
            "Between nodes: auto (default), shm or ros.", _one_of("auto", "shm", "ros")
        ),
    )
    enable: bool | None = field(
        default=None, metadata=_about("Enable when ready (default: unless on hardware).", _switch)
    )
    console: str = field(
        default="",
        metadata=_about(
            "The operator's page: PORT, HOST:PORT, on (teleop's default) or off.", _console
        ),
    )
    namespace: str = field(default="", metadata=_about("The ROS namespace.", _namespace))
    seed: int = field(default=0, metadata=_about("The seed, stored in each bag.", _count))
    task: str = field(
        default="",
        metadata=_about(
            "The task description, stored in each bag. Or a task file, such as so101_place or "
            "FILE.yaml: its `name` is the description, and a simulated scene starts in its ranges."
        ),
    )
    stage: str = field(
        default="",
        metadata=_about(
            "rehearsal, constrained or full (default: constrained for a policy new to hardware).",
            _one_of("rehearsal", "constrained", "full"),
        ),
    )
    teleop: bool = field(
        default=False, metadata=_about("Let inputs drive, as `launch teleop` does.", _switch)
    )
    xr: str = field(
        default="",
        metadata=_about("Drive from a headset or a phone: wifi, usb, PORT, HOST:PORT or off.", _xr),
    )
    episodes: int = field(default=0, metadata=_about("How many good episodes to collect.", _count))
    pause: float | None = field(
        default=None,
        metadata=_about("Seconds to reset the scene; then the next episode starts.", _seconds),
    )
    between: str = field(
        default="",
        metadata=_about(
            "What to do after each episode: home, reset (the simulated scene), or home,reset.",
            _one_of("home", "reset", "home,reset"),
        ),
    )
    console_cert: str = field(default="", metadata=_about("A PEM certificate, for HTTPS."))
    console_key: str = field(default="", metadata=_about("Its key, if that is another file."))
    host: str = field(
        default="", metadata=_about("Which of the station's `hosts` this computer is.")
    )
    key: str = field(
        default="",
        metadata=_about("The file of the hosts' key (default: where `robot-io key` puts it)."),
    )


DESCRIPTIONS = {argument.name: argument.metadata["description"] for argument in fields(Arguments)}


def split_words(words: Iterable[str]) -> dict[str, str]:
    """From the command line's `name:=value` words."""
    given: dict[str, str] = {}
    for word in words:
        name, separator, value = word.partition(":=")
        if not separator:
            fix = word.replace("=", ":=", 1) if "=" in word else "station:=so101"
            raise InputError(f'"{word}": write arguments as name:=value, such as {fix}.')
        if name in given:
            raise InputError(f"{name}: this argument is given twice.")
        given[name] = value
    return given


def parse_arguments(given: Mapping[str, object]) -> Arguments:
    """None and the empty string leave an argument at its default."""
    parsers = {argument.name: argument.metadata["parse"] for argument in fields(Arguments)}
    values = {}
    for name, value in given.items():
        if name not in parsers:
            raise InputError(f"{name}: there is no such argument. {suggest(name, parsers)}")
        if value is not None and value != "":
            try:
                values[name] = parsers[name](str(value))
            except ValueError as error:
                raise InputError(f"{name}:={value}: {error}") from None
    if "station" not in values:
        raise InputError("station: this argument is required, such as station:=so101.")
    return Arguments(**values)
