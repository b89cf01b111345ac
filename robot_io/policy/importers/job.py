"""One import: its files, the user's answers, and the questions that are still open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from robot_io.errors import InputError, suggest
from robot_io.files.paths import missing_file
from robot_io.hal.device import ACTUATED, Device
from robot_io.station.spec.station import Station


@dataclass
class Job:
    """What the user gave to one import, and what is still to be asked."""

    file: Path
    out: Path
    station: Station
    model: Path | None = None
    rate: float | None = None
    joints: Sequence[str] = ()
    command: Sequence[float] | None = None
    devices: Mapping[str, str] = field(default_factory=dict)
    """The station's device for a term or a feature."""
    terms: Mapping[str, dict] = field(default_factory=dict)
    """Keys for the trainer's terms, by its name for them."""
    units: str | None = None
    python: str | None = None
    server: str | None = None
    """Where a LeRobot checkpoint will be served."""
    chunk_shape: tuple[int, int] = (1, 1)
    """Its steps and values, if the model is not at hand to tell."""
    force: bool = False
    """Whether a model that is converted may overwrite another."""
    questions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unscaled: bool = False
    """Terms of which the file says nothing have no scale, clip or history but those in `terms`."""
    clip_actions: float | None = None
    """The bound on the raw actions in training; infinity if there was none."""
    gains: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Stiffness and damping in place of the file's, by a regular expression of joints."""

    def ask(self, question: str) -> None:
        if question not in self.questions:
            self.questions.append(question)

    def require_answers(self) -> None:
        if self.questions:
            listed = "".join(f"\n- {question}" for question in self.questions)
            raise InputError(f"{self.file} leaves something unsaid:{listed}")

    def require_known(self, terms: Sequence[str], devices: Sequence[str]) -> None:
        """An answer under a misspelt name would be lost without a word."""
        for option, given, known in (
            ("term", self.terms, terms),
            ("device", self.devices, devices),
        ):
            for name in given:
                if name not in known:
                    problem = f'{self.file.name} has no "{name}". {suggest(name, known)}'
                    raise InputError(f"--{option}: {problem}")

    def model_file(self) -> Path:
        if self.model is None:
            raise InputError(f"{self.file.name} does not name its model. Add: --model FILE.onnx")
        if not self.model.is_file():
            raise InputError(f"--model: {missing_file(self.model)}")
        return self.model

    def sensor(self, name: str, *kinds: str) -> str:
        """The device that the user named, or else the only one of the first kind that there is."""
        if name in self.devices:
            return self.devices[name]
        for kind in kinds:
            found = [device.name for device in self.station.devices.values() if device.kind == kind]
            if len(found) == 1:
                return found[0]
            if found:
                self.ask(f"Which of {', '.join(found)} gives {name}? Add: --device {name}=NAME")
                return ""
        self.ask(f"What measures {name}? The station needs a device of kind {' or '.join(kinds)}.")
        return ""

    @property
    def all_joints(self) -> list[str]:
        return [joint for device in self.station.actuated for joint in device.joints]

    def runs(self, joints: Sequence[str]) -> list[tuple[Device, slice]]:
        """These joints, cut wherever their device changes."""
        devices = [d for d in self.station.devices.values() if d.kind in ACTUATED]
        owners = {joint: device for device in devices for joint in device.joints}
        runs: list[tuple[Device, slice]] = []
        for index, joint in enumerate(joints):
            if joint not in owners:
                hint = suggest(joint, owners)
                raise InputError(f'{self.file}: the station commands no joint "{joint}". {hint}')
            start = runs.pop()[1].start if runs and runs[-1][0] is owners[joint] else index
            runs.append((owners[joint], slice(start, index + 1)))
        return runs
