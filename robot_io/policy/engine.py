"""Runs an ONNX file on onnxruntime."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from robot_io.errors import InputError
from robot_io.hal.samples import Vector

_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}


class InferenceError(Exception):
    pass


class OnnxEngine:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # One thread: its pool would spin between calls, on cores that control loops need.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                str(path), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # its errors share no base class
            with path.open("rb") as file:
                pointer = file.read(23) == b"version https://git-lfs"
            cause = (
                "it is a Git LFS pointer. Run: git lfs pull"
                if pointer
                else " ".join(str(error).split())
            )
            raise InputError(f"{path.name} can't be loaded as ONNX: {cause}") from None
        self.shapes: dict[str, tuple[int, ...]] = {}
        """Each input's, where -1 is whatever the terms add up to."""
        self._types = {}
        for tensor in self._session.get_inputs():
            if tensor.type not in _TYPES:
                raise InputError(f"the input {tensor.name} is a {tensor.type}; only floats work.")
            shape = [size if isinstance(size, int) else 1 for size in tensor.shape]
            if shape and not isinstance(tensor.shape[-1], int):
                shape[-1] = -1
            self.shapes[tensor.name], self._types[tensor.name] = tuple(shape), _TYPES[tensor.type]
        self.outputs = [tensor.name for tensor in self._session.get_outputs()]

    def infer(self, inputs: Mapping[str, Vector], outputs: Sequence[str]) -> list[Vector]:
        try:
            feed = {n: v.astype(self._types[n]).reshape(self.shapes[n]) for n, v in inputs.items()}
            return [
                np.asarray(value, np.float64).ravel() for value in self._session.run(outputs, feed)
            ]
        except Exception as error:
            raise InferenceError(" ".join(str(error).split())) from None
