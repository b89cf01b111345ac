"""A policy on Isaac-GR00T's server: msgpack over ZeroMQ, one request at a time."""

import io
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np

from robot_io.hal.extras import require
from robot_io.policy.engines.arrays import array_of
from robot_io.policy.engines.engine import TEXT, Context, Tensor
from robot_io.policy.engines.server import (
    CONNECT_TIMEOUT,
    LARGEST_REPLY,
    Deadline,
    ServerEngine,
    ServerError,
)
from robot_io.policy.manifest import Server

_NPY_MARKER = "__ModalityConfig_class__"
"""Servers that mark their configuration so take arrays as .npy files. Later ones take them as
msgpack-numpy writes them."""


class _Modality(msgspec.Struct):
    """The keys of `video`, `state`, `language` or `action`, and which ticks each is for."""

    modality_keys: list[str]
    delta_indices: Annotated[
        list[Annotated[int, msgspec.Meta(gt=-1000, lt=10_000)]], msgspec.Meta(min_length=1)
    ]


class Gr00tEngine(ServerEngine):
    """Inputs are named `video.KEY`, `state.KEY` and `language.KEY`, and outputs `action.KEY`."""

    protocol = "GR00T"
    default_port = 5555
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]

    def __init__(self, server: Server, timeout: float) -> None:
        super().__init__(server, timeout)
        require("zmq", "pyzmq", "a gr00t:// server")
        self._socket: Any = None
        self._as_npy = False
        self._modalities: dict[str, _Modality] = {}
        self._call(self._connect, CONNECT_TIMEOUT)
        self.inputs = {}
        for kind, shape, dtype in (("video", (None, None, 3), "u1"), ("state", (None,), "f4")):
            history = 1 - min(self._modalities[kind].delta_indices)
            tensor = Tensor((1, history, *shape), np.dtype(dtype), history)
            self.inputs |= dict.fromkeys(self._names(kind), tensor)
        self.inputs |= dict.fromkeys(self._names("language"), TEXT)
        self.optional = frozenset(self._names("language"))
        self.outputs = dict.fromkeys(self._names("action"), Tensor((1, None, None), np.dtype("f4")))

    def _ask(
        self, inputs: Mapping[str, Any], outputs: Sequence[str], context: Context, end: Deadline
    ) -> list[np.ndarray]:
        if self._socket is None:
            self._connect(end)
        if context.is_first:
            self._request("reset", {"options": None}, end)
        observation: dict[str, dict[str, Any]] = {"video": {}, "state": {}, "language": {}}
        for name, tensor in self.inputs.items():
            kind, _, key = name.partition(".")
            if tensor is TEXT:
                observation[kind][key] = [[str(inputs.get(name, context.task))]]
            else:
                ticks = [index - 1 for index in self._modalities[kind].delta_indices]
                observation[kind][key] = inputs[name][:, ticks]
        actions, _ = self._request("get_action", {"observation": observation, "options": None}, end)
        return [_decode_array(actions[name.removeprefix("action.")]) for name in outputs]

    def _names(self, kind: str) -> list[str]:
        return [f"{kind}.{key}" for key in self._modalities[kind].modality_keys]

    def _connect(self, end: Deadline) -> None:
        import zmq

        self._socket = zmq.Context.instance().socket(zmq.REQ)
        self._socket.linger = 0
        self._socket.immediate = True  # a request is not queued for a server that is not there
        self._socket.maxmsgsize = LARGEST_REPLY
        self._socket.ipv6 = ":" in (self.address.hostname or "")
        try:
            self._socket.connect(f"tcp://{self.host_and_port}")
        except zmq.ZMQError as error:
            raise ConnectionError(error) from None
        configuration = self._request("get_modality_config", None, end)
        modalities = {
            kind: msgspec.convert(configuration[kind]["as_json"], _Modality)
            for kind in ("video", "state", "language", "action")
        }
        if any(max(modalities[kind].delta_indices) > 0 for kind in ("video", "state")):
            raise ServerError("it asks for observations from the future.")
        if self._modalities and modalities != self._modalities:
            raise ServerError("it now serves another model. Launch the station again.")
        self._modalities = modalities
        self._as_npy = _NPY_MARKER in configuration["action"]

    def _request(self, endpoint: str, data: Any, end: Deadline) -> Any:
        import zmq

        request = {"endpoint": endpoint, "data": data}
        if self._key:
            request["api_token"] = self._key
        try:
            while not self._socket.poll(1000 * end.left(), zmq.POLLOUT):
                pass
        except TimeoutError:
            raise ConnectionError("nothing accepts the connection") from None
        try:
            message = msgspec.msgpack.encode(request, enc_hook=self._encode_array)
            self._socket.send(message, zmq.NOBLOCK)
            while not self._socket.poll(1000 * end.left()):
                pass
            reply = msgspec.msgpack.decode(self._socket.recv(zmq.NOBLOCK))
        except zmq.ZMQError as error:
            raise ConnectionError(error) from None
        if isinstance(reply, dict) and "error" in reply:
            raise ServerError(reply["error"])
        return reply

    def _encode_array(self, array: np.ndarray) -> dict[Any, Any]:
        if self._as_npy:
            file = io.BytesIO()
            np.save(file, np.ascontiguousarray(array), allow_pickle=False)
            return {"__ndarray_class__": True, "as_npy": file.getvalue()}
        layout = {b"type": array.dtype.str, b"kind": b"", b"shape": array.shape}
        return {b"nd": True, **layout, b"data": array.tobytes()}

    def _disconnect(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None


def _decode_array(value: Mapping[Any, Any]) -> np.ndarray:
    """msgpack-numpy's own decoder unpickles, and numpy's allocates whatever a header claims."""
    if "as_npy" not in value:
        return array_of(value[b"data"], value[b"type"], value[b"shape"])
    file = io.BytesIO(value["as_npy"])
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("an array is not a plain .npy file")
    try:
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    except Exception as error:  # it parses the header with Python's own tokenizer
        raise ValueError(error) from None
    array = array_of(file.read(), dtype.str, shape[::-1] if is_fortran else shape)
    return array.T if is_fortran else array
