"""A manifest and its model, checked against each other and against a station."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.files.validation import validate
from robot_io.files.yaml_file import Document
from robot_io.geometry.vector import Vector
from robot_io.policy.actions.joints import Position
from robot_io.policy.actions.outputs import Output
from robot_io.policy.binding import Binding, Needs
from robot_io.policy.engines.engine import Context, Engine, InferenceError
from robot_io.policy.engines.function import supplied_for
from robot_io.policy.engines.onnx import OnnxEngine, ProviderError
from robot_io.policy.manifest import Chunks, Manifest
from robot_io.policy.memory import Memory, Result, State, pair_state
from robot_io.policy.observation import Input
from robot_io.policy.sample import check_sample
from robot_io.policy.source import packed_manifest, read_manifest, sha256
from robot_io.policy.term import Observation
from robot_io.station.spec.station import Station

SERVER_TIMEOUT = 2.0
MODEL_TIMEOUT = 10.0


class Policy:
    """A model with the inputs and outputs that its manifest gives it on one station.

    It keeps nothing between ticks, so it can run on any thread. A `Memory` holds that state.
    """

    def __init__(
        self, source: Path | Document, station: Station, engine: Engine | None = None
    ) -> None:
        """`engine` takes the place of the manifest's model or server."""
        document = read_manifest(source) if isinstance(source, Path) else source
        manifest = validate(Manifest, document.data, document)
        self.document = document
        self.manifest = manifest
        self.rate = manifest.rate
        self.latency = manifest.latency
        self.timeout = manifest.timeout or (SERVER_TIMEOUT if manifest.server else MODEL_TIMEOUT)
        self.needs = Needs(station, manifest.units, manifest.gripper_ends)
        self.model_path: Path | None = None
        self.engine = engine or supplied_for(document.path) or self._open_engine()
        try:
            self._bind(Binding(self.needs, document, ()))
            self._warm_up()
        except BaseException:
            self.engine.close()
            raise
        self._is_one_slice = len(self.actions) == 1 and not manifest.normalize
        self.observation: dict[str, Any] = {}
        """The latest inputs."""

    @property
    def cartesian(self) -> bool:
        return any(mode.startswith("pose") for mode in self.needs.commanded.values())

    def sha256(self) -> str:
        return sha256(self.model_path) if self.model_path else ""

    def new_memory(self) -> Memory:
        depth = max((entry.depth for entry in self.inputs.values()), default=1)
        return Memory(depth, self._no_state, self.needs.trackers)

    def blank_inputs(self) -> dict[str, Any]:
        return {name: i.blank() for name, i in self.inputs.items()} | self._no_state

    def infer(
        self, window: Sequence[Observation], state: State, context: Context | None = None
    ) -> Result:
        """Runs the model on recent observations, oldest first."""
        if context:
            self.engine.context = context
        self.observation = {name: entry.read(window) for name, entry in self.inputs.items()}
        inputs = {**self.observation, **state} if state else self.observation
        return self._result(self.engine.infer(inputs, self.fetched))

    def slices(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The columns of each of `actions`, no longer normalised."""
        start = 0
        for output in self.outputs.values():
            values = rows[:, start : start + output.size]
            start += output.size
            first = 0
            if output.normalization:
                values = output.normalization.undo(values)
            for action in output.actions:
                yield values[:, first : first + action.size]
                first += action.size

    def targets(self, rows: np.ndarray, observation: Observation) -> list[np.ndarray]:
        """The targets of each of `actions`, as [step, value]."""
        if self._is_one_slice:
            return [self.actions[0].targets(rows, observation)]
        return [
            a.targets(v, observation) for a, v in zip(self.actions, self.slices(rows), strict=True)
        ]

    def _result(self, results: list[np.ndarray]) -> Result:
        flat = self.manifest.chunks is not None
        count = len(self.outputs)
        if len(results) == 1:  # one output, and no state
            return Result(next(iter(self.outputs.values())).rows(results[0], flat), {})
        rows = [o.rows(v, flat) for o, v in zip(self.outputs.values(), results, strict=False)]
        if count > 1 and len(set(map(len, rows))) > 1:
            raise InferenceError("the outputs have chunks of different lengths.")
        state = dict(zip(self.state, results[count:], strict=True))
        return Result(np.hstack(rows) if count > 1 else rows[0], state)

    def _open_engine(self) -> Engine:
        manifest = self.manifest
        document = self.document
        if manifest.server and manifest.model:
            raise document.error(("server",), "give a `model` or a `server`, not both.")
        if not (manifest.server or manifest.model):
            raise document.error(("model",), "this key is required; add it, or a `server`.")
        if manifest.model:
            path = document.file_at(("model",), manifest.model)
            self.model_path = path
            if manifest.sha256 and manifest.sha256.lower() != sha256(path):
                raise document.error(
                    ("sha256",),
                    f"{path.name} is not the model that this manifest was written for. "
                    "Import it again, or remove this line.",
                )
        try:
            if manifest.server:
                from robot_io.policy.engines.server import open_server

                return open_server(manifest.server, self.timeout)
            return OnnxEngine(path, manifest.providers, manifest.threads)
        except (InputError, InferenceError) as error:
            raise self._engine_error(error) from None

    def _engine_error(self, error: Exception, preface: str = "") -> InputError:
        if isinstance(error, ProviderError):
            return self.document.error(("providers",), str(error))
        if self.manifest.server:
            return self.document.error(("server",), str(error))
        return self.document.error(("model",), f"{preface}{error}")

    def _bind(self, root: Binding) -> None:
        manifest = self.manifest
        engine = self.engine
        stats = self.manifest.normalize
        for section, known in (("inputs", engine.inputs), ("outputs", engine.outputs)):
            for name in root.document.data[section]:
                if known is not None and name not in known:
                    problem = f"the model has no such {section[:-1]}. {suggest(name, known)}"
                    raise root.at(section).error(name, problem)
        names = [*manifest.inputs, *manifest.outputs]
        for name in stats:
            if name not in names:
                problem = f"there is no such input or output. {suggest(name, names)}"
                raise root.at("normalize").error(name, problem)
        self.outputs = {
            name: Output(name, data, root.at("outputs", name), stats.get(name))
            for name, data in root.document.data["outputs"].items()
        }
        self.actions = [action for output in self.outputs.values() for action in output.actions]
        self.needs.actions = sum(action.size for action in self.actions)
        self.start = self._starting_pose(root.at("start"))
        """The starting pose of each device that has one."""
        tensors = engine.inputs or {}
        self.inputs = {}
        for name, data in manifest.inputs.items():
            binding = Binding(root.needs, root.document, ("inputs", name), tensors.get(name))
            self.inputs[name] = Input(name, data, binding, stats.get(name))
        self.state = pair_state(engine, self.inputs, manifest.state, root.document)
        self._no_state = {
            name: np.zeros([size or 1 for size in tensors[name].shape], tensors[name].dtype)
            for name in self.state
        }
        self.fetched = [*self.outputs, *self.state.values()]
        self._require_engines_conventions(root)

    def _require_engines_conventions(self, root: Binding) -> None:
        """Some servers say at what rate their model acts, and in which order it has the joints."""
        engine = self.engine
        if engine.rate and not math.isclose(engine.rate, self.rate, rel_tol=1e-3):
            raise root.error("rate", f"the server's model acts at {engine.rate:g} Hz.")
        sections = (
            ("inputs", engine.inputs or {}, self.inputs),
            ("outputs", engine.outputs or {}, self.outputs),
        )
        for section, tensors, entries in sections:
            for name, entry in entries.items():
                theirs = tensors[name].names if name in tensors else ()
                if entry.names != theirs and sorted(entry.names) == sorted(theirs):
                    problem = f"the model has these joints in another order: {', '.join(theirs)}."
                    raise root.at(section).error(name, problem)

    def _starting_pose(self, binding: Binding) -> dict[str, Vector]:
        given = self.manifest.start
        if "start" not in self.manifest.model_fields_set:
            return {a.device.name: a.start for a in self.actions if a.start is not None}
        if given is None:
            return {}
        joints = [joint for action in self.actions for joint in action.device.joints]
        for joint in given:
            if joint not in joints:
                problem = f"the policy commands no such joint. {suggest(joint, joints)}"
                raise binding.error(joint, problem)
        poses = {}
        for action in self.actions:
            device = action.device
            limits = action.device.limits
            pose = dict(zip(device.joints, device.home, strict=True))
            for joint, low, high in zip(device.joints, limits.lower, limits.upper, strict=True):
                pose[joint] = given.get(joint, pose[joint])
                if joint in given and not low - 0.01 <= pose[joint] <= high + 0.01:
                    raise binding.error(joint, f"this is outside {low:g} to {high:g}, in SI units.")
            poses[device.name] = np.clip(list(pose.values()), limits.lower, limits.upper)
            if isinstance(action, Position):
                action.rest_at(poses[device.name])
        return poses

    def _warm_up(self) -> None:
        engine = self.engine
        document = self.document
        try:
            results = engine.warm_up(self.blank_inputs(), self.fetched)
        except (InferenceError, ProviderError) as error:
            raise self._engine_error(error, "it fails on an input of zeros: ") from None
        for (name, output), values in zip(self.outputs.items(), results, strict=False):
            try:
                output.rows(values, self.manifest.chunks is not None)
            except InferenceError as error:
                raise document.error(("outputs", name), str(error)) from None
        try:
            result = self._result(results)
            self.sample_error = check_sample(engine)
        except InferenceError as error:
            raise self._engine_error(error) from None
        for name, value in result.state.items():
            blank = self._no_state[name]
            if value.shape != blank.shape or value.dtype != blank.dtype:
                given = f"{self.state[name]} is {value.dtype} {list(value.shape)}"
                raise document.error(("state", name), f"{given}, which does not fit this input.")
        self.horizon = len(result.rows)
        is_chunked = self.horizon > 1 or self.manifest.server
        self.chunks = self.manifest.chunks or (Chunks() if is_chunked else None)
        if self.chunks and (self.chunks.every or 1) > self.horizon:
            raise document.error(("chunks", "every"), f"a chunk has only {self.horizon} steps.")
        self._require_packed_order()

    def _require_packed_order(self) -> None:
        packed = self.model_path and packed_manifest(self.model_path, self.engine.metadata)
        if not packed:
            return
        for name, data in packed.data.get("inputs", {}).items():
            if _order(data) != _order(self.document.data["inputs"].get(name)):
                raise self.document.error(
                    ("inputs", name),
                    "these terms, joints or histories are not those packed in the model. "
                    "Use the model alone as the policy, or pack it again with this manifest.",
                )


def _order(data: Any) -> Any:
    """What decides the place of each value in an input."""
    if isinstance(data, dict) and "terms" in data:
        frames = data.get("history", 1)
        return _order(data["terms"]) if frames == 1 else (frames, _order(data["terms"]))
    entries = data if isinstance(data, list) else [data]
    keys = {"term": None, "joints": None, "history": 1, "pick": None}
    return [[e.get(*key) for key in keys.items()] for e in entries if isinstance(e, dict)]
