"""What an evaluation's trials share, and what each one yields."""

from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from robot_io.hal.imperfections import Imperfections
from robot_io.launch_args.arguments import parse_arguments
from robot_io.nodes.base.plan import Plan
from robot_io.policy.loading import load_policy
from robot_io.recording.write.provenance import storable
from robot_io.runtime.planning import releases
from robot_io.runtime.planning.planner import make_plan
from robot_io.sim2real.evaluation.task import Task, swept
from robot_io.station.resolve.load import load_station

BAGS = "bags"
VIDEOS = "videos"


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


class Trial(NamedTuple):
    """One trial: its condition, the value of a sweep, and its seed."""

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
        self.attended = set(parse_arguments(given).backend.values()) != {"sim"}
        self.bags = Path(setup.out, BAGS)
        arguments = parse_arguments(
            given
            | {"record": self.bags / "unjudged"}
            | {"clock": "real" if self.attended else "lockstep", "enable": not self.attended}
            | {"namespace": setup.namespace}
        )
        station = load_station(arguments.station, arguments.backend)
        button = station.stop_button if self.attended else None  # lockstep has nobody to press it
        plan = make_plan(arguments, replace(station, stop_button=button))
        plan = replace(plan, station=replace(plan.station, stop_button=button))
        plan.metadata["task"] = storable(self.task.file.name)
        if setup.function:
            plan.metadata["policy"] = setup.function
        self.plan = plan
        self.policy = load_policy(Path(plan.policy), plan.station, arguments.backend)
        self.policy.engine.close()
        self.conditions = self.task.imperfections(plan.station)
        if not self.attended:
            self.task.try_checks(plan.station.model())
        self.succeeds_unimpaired: dict[tuple[int, str], bool] = {}
        """Whether a seed succeeds from its starts, with no other imperfection."""
        self.identity = releases.identity(plan.station, self.policy)
        self.definition: dict[str, Any] = {
            "task": releases.fingerprint(self.task.files),
            **self.identity,
            "backend": ",".join(f"{d}:{b}".lstrip(":") for d, b in arguments.backend.items()),
            "stage": plan.station.stage.name,
            "sweep": setup.parameter,
        }
        """Trials can be pooled if this is the same."""

    def imperfections(self, trial: Trial) -> Imperfections:
        if trial.value is None:
            return self.conditions[trial.condition]
        changed = swept(self.setup.parameter, trial.value, self.plan.station)
        return self.conditions[trial.condition] | changed

    def plan_for(self, seed: int, imperfections: Imperfections, record: Path | None) -> Plan:
        """Rendering is slow, so a run that is not recorded has only the cameras that it needs."""
        plan = self.plan
        station = self.plan.station
        watched = {device.name for device, _ in self.policy.needs.samples.values()}
        devices = {
            name: device
            for name, device in station.devices.items()
            if record or device.kind != "camera" or name in watched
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
