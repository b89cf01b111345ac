"""What an evaluation's trials share, and what each one yields."""

from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from robot_io.errors import InputError
from robot_io.files.yaml_file import read_yaml
from robot_io.hal.imperfections import Imperfections
from robot_io.launch_args.arguments import parse_arguments
from robot_io.nodes.base.plan import Plan
from robot_io.policy.loading import load_policy
from robot_io.recording.write.provenance import storable
from robot_io.runtime.planning import releases
from robot_io.runtime.planning.planner import make_plan
from robot_io.sim2real.evaluation.envelope.quantities import Quantity, quantities_of
from robot_io.sim2real.evaluation.task import Task, swept
from robot_io.station.resolve.imperfect_worlds import within_reach
from robot_io.station.resolve.imperfections import read_imperfections
from robot_io.station.resolve.load import load_station
from robot_io.station.spec.station import Station

BAGS = "bags"
VIDEOS = "videos"
_ALWAYS_FITTED = (
    "actuation_delay",
    "kp_scale",
    "drive_scale",
    "damping_scale",
    "armature_scale",
    "friction_scale",
    "friction",
)


class Setup(NamedTuple):
    """Plain values, from which any worker can make the same trials."""

    task: str
    station: str
    policy: str
    out: str
    backend: str = "sim"
    stage: str = ""
    parameter: str = ""
    """What is swept."""
    bags: str = "failures"
    namespace: str = ""
    function: str = ""
    """The name of the Python function that stands in for the manifest's model, if one does."""
    unattended: bool = False
    """On emulators, the task's checks judge in the operator's place."""
    envelope: str = ""
    """The condition around which an envelope is searched."""
    ranges: str = ""
    """A fit's file of imperfections, to lay over the station's."""


class Trial(NamedTuple):
    """One trial: its condition, the value of a sweep, and its seed.

    In an envelope, a trial with a value has its quantity's name as its condition.
    """

    condition: str
    value: float | None
    seed: int

    @property
    def name(self) -> str:
        return "_".join(str(part) for part in self if part is not None)


class Result(Struct, kw_only=True):
    """How one trial ended: a line of trials.jsonl."""

    condition: str
    value: float | None
    seed: int
    success: bool
    time: float
    reason: str
    kind: str = ""
    kind_from: str = ""
    """`log` or `operator`."""
    stop: str = ""
    """The cause of the safety stop that ended it."""
    interventions: dict[str, int] = {}
    measures: dict[str, float] = {}
    """Each check's last value."""
    joints: list[float] = []
    """Where the robot ended, in lockstep."""
    drawn: dict[str, float] = {}
    bag: str = ""
    video: str = ""

    @property
    def trial(self) -> Trial:
        return Trial(self.condition, self.value, self.seed)


class Bench:
    """A setup with its files read, and checked against each other."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.task = Task(setup.task)
        given = {name: getattr(setup, name) for name in ("station", "policy", "backend", "stage")}
        backends = set(parse_arguments(given).backend.values())
        if setup.unattended and "hardware" in backends:
            raise InputError("--unattended: trials on hardware need an operator. Leave this out.")
        self.real_time = backends != {"sim"}
        self.attended = self.real_time and not setup.unattended
        self.bags = Path(setup.out, BAGS)
        arguments = parse_arguments(
            given
            | {"record": self.bags / "unjudged"}
            | {"clock": "real" if self.real_time else "lockstep", "enable": not self.real_time}
            | {"namespace": setup.namespace}
        )
        station = load_station(arguments.station, arguments.backend)
        if self.real_time and setup.unattended and not station.emulated:
            raise InputError("--unattended: no device of this station is emulated. Use sim.")
        button = station.stop_button if self.attended else None  # else nobody is there to press it
        plan = make_plan(arguments, replace(station, stop_button=button))
        plan = replace(plan, station=replace(plan.station, stop_button=button))
        ranges = _read_ranges(plan.station, Path(setup.ranges)) if setup.ranges else {}
        if ranges:
            fitted = _as_fitted(plan.station.imperfections, ranges)
            plan = replace(plan, station=replace(plan.station, imperfections=fitted))
        plan.metadata["task"] = storable(self.task.file.name)
        if setup.function:
            plan.metadata["policy"] = setup.function
        self.plan = plan
        self.policy = load_policy(Path(plan.policy), plan.station, arguments.backend)
        self.policy.engine.close()
        self.conditions = self.task.imperfections(plan.station)
        if ranges:
            self.conditions = {n: _as_fitted(own, ranges) for n, own in self.conditions.items()}
        self.ignored: dict[str, list[str]] = {}
        """For each condition, a note on those of its imperfections that these trials lack."""
        if not self.attended:
            self.task.try_checks(plan.station.model())
            for name, meant in self.conditions.items():
                self.conditions[name], self.ignored[name] = within_reach(
                    meant, plan.station.connections
                )
        self._watched = {device.name for device, _ in self.policy.needs.samples.values()}
        self.quantities: dict[str, Quantity] = {}
        if setup.envelope:
            cameras = [name for name, d in plan.station.devices.items() if d.kind == "camera"]
            self.quantities = quantities_of(
                plan.station, [c for c in cameras if c in self._watched]
            )
        self.succeeds_unimpaired: dict[tuple[int, str], bool] = {}
        """Whether a seed succeeds from its starts, with no other imperfection."""
        self.identity = releases.identity(plan.station, self.policy)
        self.backend = ",".join(f"{d}:{b}".lstrip(":") for d, b in arguments.backend.items())
        manner = ", unattended" if self.real_time and setup.unattended else ""
        self.definition: dict[str, Any] = {
            "task": releases.fingerprint(self.task.files),
            **self.identity,
            "backend": self.backend + manner,
            "stage": plan.station.stage.name,
            "sweep": f"the envelope of {setup.envelope}" if setup.envelope else setup.parameter,
        }
        """Trials can be pooled if this is the same."""

    def imperfections(self, trial: Trial) -> Imperfections:
        if trial.value is None:
            return self.conditions[trial.condition]
        if self.setup.envelope:
            base = self.conditions[self.setup.envelope]
            return self.quantities[trial.condition].apply(base, trial.value, trial.seed)
        changed = swept(self.setup.parameter, trial.value, self.plan.station)
        return self.conditions[trial.condition] | changed

    def plan_for(self, seed: int, imperfections: Imperfections, record: Path | None) -> Plan:
        """Rendering is slow, so a lockstep run that is not recorded has only the cameras that it
        needs. In real time, the load of the others is part of the trial."""
        plan = self.plan
        station = self.plan.station
        devices = {
            name: device
            for name, device in station.devices.items()
            if record or self.real_time or device.kind != "camera" or name in self._watched
        }
        connections = tuple(
            replace(c, devices=kept)
            for c in station.connections
            if (kept := tuple(name for name in c.devices if name in devices))
        )
        return replace(
            plan,
            station=replace(
                station, devices=devices, connections=connections, imperfections=imperfections
            ),
            seed=seed,
            record=str(record or ""),
            metadata=plan.metadata | {"seed": seed},
        )


def _read_ranges(station: Station, path: Path) -> Imperfections:
    document = read_yaml(path)
    fitted = document.data.get("devices") or ()  # this station may have removed some of them
    model = station.model()
    ranges, _ = read_imperfections(document.data, document, (), station.devices, model, fitted)
    return ranges


def _as_fitted(guessed: Imperfections, ranges: Imperfections) -> Imperfections:
    """A fit has measured its devices' wear, so a guess at that must not come on top."""
    devices = {name.split(".")[1] for name in ranges if name.startswith("devices.")}
    measured = tuple(f"devices.{device}.{key}." for device in devices for key in _ALWAYS_FITTED)
    kept = {name: each for name, each in guessed.items() if not f"{name}.".startswith(measured)}
    return kept | ranges
