"""A manifest and its model, checked against each other and against a station."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.hal.commands import JointCommand
from robot_io.hal.samples import Vector
from robot_io.policy.actions import Action
from robot_io.policy.binding import Binding
from robot_io.policy.engine import InferenceError, OnnxEngine
from robot_io.policy.manifest import Manifest
from robot_io.policy.observation import Part
from robot_io.policy.terms import Situation
from robot_io.station.files import config_folder
from robot_io.station.station import Station
from robot_io.station.validation import validate
from robot_io.station.yaml_file import Document, Key, expand_path, missing_file, read_yaml


def find_manifest(name: str) -> Path:
    built_in = {path.stem: path for path in config_folder().glob("policies/*.yaml")}
    path = built_in.get(name) or expand_path(name)
    if path.suffix.lower() == ".onnx":
        raise InputError(
            f"policy: {path.name} is a model; name the YAML manifest that describes it."
        )
    if not path.is_file():
        raise InputError(f"policy: {missing_file(path)}")
    return path


class Policy:
    def __init__(self, path: Path, station: Station) -> None:
        document = read_yaml(path)
        manifest = validate(Manifest, document.data, document)
        self.rate, self.latency = manifest.rate, manifest.latency
        self.model_path = document.file_at(("model",), manifest.model)
        try:
            self._engine = OnnxEngine(self.model_path)
        except InputError as error:
            raise document.error(("model",), str(error)) from None

        def bind(section: str, name: str, index: int) -> Binding:
            listed = isinstance(document.data[section][name], list)
            key: Key = (section, name, index) if listed else (section, name)
            return Binding(station, document, key)

        self.outputs = {
            name: [
                Action(data, bind("outputs", name, i), self.rate) for i, data in enumerate(entries)
            ]
            for name, entries in manifest.outputs.items()
        }
        self.actions = [action for actions in self.outputs.values() for action in actions]
        self._size = sum(action.size for action in self.actions)
        self.inputs = {
            name: [
                Part(data, bind("inputs", name, i), self._size) for i, data in enumerate(entries)
            ]
            for name, entries in manifest.inputs.items()
        }
        self._parts = [part for parts in self.inputs.values() for part in parts]
        self.observed = {p.term.device.name: p.term.device for p in self._parts if p.term.device}
        self._check_inputs(document)
        self._check_outputs(document)
        self.reset()

    def sha256(self) -> str:
        digest = hashlib.sha256()
        with self.model_path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()

    def reset(self) -> None:
        self._last_action = np.zeros(self._size)
        for part in self._parts:
            part.history.clear()

    def step(
        self, samples: Mapping[str, Any], elapsed: float, command: Vector | None, now: int
    ) -> list[JointCommand]:
        """One command for each of `actions`."""
        situation = Situation(samples, elapsed, self._last_action, command)
        self.observation = {
            name: np.concatenate([part.read(situation) for part in parts])
            for name, parts in self.inputs.items()
        }
        self._last_action = np.concatenate(self._engine.infer(self.observation, list(self.outputs)))
        if len(self._last_action) != self._size:
            raise InferenceError(
                f"the model gave {len(self._last_action)} values, not {self._size}"
            )
        commands, start = [], 0
        for action in self.actions:
            commands.append(action.command(self._last_action[start : start + action.size], now))
            start += action.size
        return commands

    def _check_inputs(self, document: Document) -> None:
        shapes = self._engine.shapes
        for name, parts in self.inputs.items():
            if name not in shapes:
                raise document.error(
                    ("inputs", name), f"the model has no such input. {suggest(name, shapes)}"
                )
            wanted, given = math.prod(shapes[name]), sum(part.size for part in parts)
            if given != wanted and (wanted > 0 or given % wanted):
                sizes = ", ".join(f"{part.name} {part.size}" for part in parts)
                raise document.error(
                    ("inputs", name),
                    f"the model takes {wanted} values, but the terms give {given} ({sizes}). "
                    "Check the terms, their history, and that this is the right model.",
                )
        for name in sorted(shapes.keys() - self.inputs.keys()):
            raise document.error(("inputs",), f'the model also takes "{name}"; give its terms.')

    def _check_outputs(self, document: Document) -> None:
        """This runs the model once, which also warms it up."""
        for name in sorted(self.outputs.keys() - set(self._engine.outputs)):
            hint = suggest(name, self._engine.outputs)
            raise document.error(("outputs", name), f"the model has no such output. {hint}")
        devices = [action.device.name for action in self.actions]
        for device in (device for device in devices if devices.count(device) > 1):
            raise document.error(("outputs",), f"{device} is commanded twice; give it one slice.")
        zeros = {
            name: np.zeros(sum(part.size for part in parts)) for name, parts in self.inputs.items()
        }
        try:
            results = self._engine.infer(zeros, list(self.outputs))
        except InferenceError as error:
            raise document.error(("model",), f"it fails on an input of zeros: {error}") from None
        for (name, actions), result in zip(self.outputs.items(), results, strict=True):
            if len(result) != (wanted := sum(action.size for action in actions)):
                raise document.error(
                    ("outputs", name),
                    f"the model gives {len(result)} values, but there are {wanted} joints here. "
                    "List those that it commands under `joints`.",
                )
