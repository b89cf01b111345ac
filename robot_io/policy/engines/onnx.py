"""Runs an ONNX file on onnxruntime."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from robot_io.errors import InputError, suggest
from robot_io.policy.engines.engine import Engine, InferenceError, Tensor, one_line

_SUFFIX = "ExecutionProvider"
_CPU = f"CPU{_SUFFIX}"
_TYPES = {"float": "float32", "double": "float64", "string": "object"}
_PACKAGES = {
    "cuda": "onnxruntime-gpu",
    "tensorrt": "onnxruntime-gpu",
    "openvino": "onnxruntime-openvino",
}


class ProviderError(InputError):
    """An execution provider is missing, or does no work."""


class OnnxEngine(Engine):
    """One onnxruntime session."""

    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]

    def __init__(
        self, path: Path, providers: Mapping[str, Any] | None = None, threads: int = 1
    ) -> None:
        chosen = {_provider(name): given or {} for name, given in (providers or {}).items()}
        self._wanted = [name for name in chosen if name != _CPU]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        # The pool would spin between calls, on cores that control loops need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._profile = tempfile.TemporaryDirectory() if self._wanted else None
        if self._profile:  # only a profile tells where the work was done
            options.enable_profiling = True
            options.profile_file_prefix = f"{self._profile.name}/profile"
        session = _open(path, options, list(chosen.items()) or [_CPU])
        self._session = session
        for name in self._wanted:
            if name not in session.get_providers():
                raise ProviderError(
                    f"{name} is installed, but did not start. Check its driver and libraries."
                )
        self._running = onnxruntime.RunOptions()
        self._running.log_severity_level = 4
        self.where = ", ".join(name.removesuffix(_SUFFIX) for name in chosen or [_CPU])
        self.metadata = session.get_modelmeta().custom_metadata_map
        self.inputs = {t.name: _tensor(t) for t in session.get_inputs()}
        self.outputs = {
            t.name: _tensor(t) for t in session.get_outputs() if _type_of(t) is not None
        }

    def infer(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        try:
            return self._session.run(outputs, inputs, self._running)
        except Exception as error:  # its errors share no base class
            raise InferenceError(one_line(error)) from None

    def warm_up(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[np.ndarray]:
        self.infer(inputs, outputs)
        if profile := self._profile:
            with profile:
                events = json.loads(Path(self._session.end_profiling()).read_text())
            self._profile = None
            if self._wanted[0] not in {event.get("args", {}).get("provider") for event in events}:
                raise ProviderError(
                    f"{self._wanted[0]} ran no part of this model. Name a provider that can."
                )
        return self.infer(inputs, outputs)  # memory is planned on the second call

    def close(self) -> None:
        self._running.terminate = True


def read_metadata(path: Path) -> dict[str, str]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return _open(path, options, [_CPU]).get_modelmeta().custom_metadata_map


def _open(path: Path, options: Any, providers: list) -> onnxruntime.InferenceSession:
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers, enable_fallback=0)
    except Exception as error:
        with path.open("rb") as file:
            pointer = file.read(23) == b"version https://git-lfs"
        cause = "it is a Git LFS pointer. Run: git lfs pull" if pointer else one_line(error)
        raise InputError(f"{path.name} can't be loaded as ONNX: {cause}") from None
    session.disable_fallback()
    return session


def _provider(name: str) -> str:
    def by_short_name(names: Sequence[str]) -> dict[str, str]:
        return {full.removesuffix(_SUFFIX).lower(): full for full in names}

    short = name.removesuffix(_SUFFIX).lower()
    known = by_short_name(onnxruntime.get_all_providers())
    installed = by_short_name(onnxruntime.get_available_providers())
    if short in installed:
        return installed[short]
    if short not in known:
        raise ProviderError(f'there is no provider "{name}". {suggest(short, known)}')
    raise ProviderError(
        f"this onnxruntime has no {short}, only {', '.join(installed)}. Replace it with "
        f"{_PACKAGES.get(short, 'a build that has')}, or write `providers: cpu`."
    )


def _type_of(tensor: Any) -> np.dtype | None:
    name = tensor.type.removeprefix("tensor(").removesuffix(")")
    name = _TYPES.get(name, name)
    return np.dtype(name) if name in np.sctypeDict else None


def _tensor(tensor: Any) -> Tensor:
    if (dtype := _type_of(tensor)) is None:
        raise InputError(f"the input {tensor.name} is a {tensor.type}, which is not supported.")
    return Tensor(tuple(size if isinstance(size, int) else None for size in tensor.shape), dtype)
