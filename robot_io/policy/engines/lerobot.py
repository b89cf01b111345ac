"""A policy on LeRobot's `lerobot-policy-server`: msgpack over Zenoh, in one exclusive session."""

import atexit
import contextlib
import json
import queue
import re
import uuid
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from robot_io.errors import InputError
from robot_io.hal.extras import require
from robot_io.policy.engines.arrays import MALFORMED, array_of
from robot_io.policy.engines.engine import TASK, TEXT, Context, Tensor
from robot_io.policy.engines.server import (
    CONNECT_TIMEOUT,
    FIRST_TIMEOUT,
    LARGEST_REPLY,
    Deadline,
    ServerEngine,
    ServerError,
)
from robot_io.policy.manifest import Server
from robot_io.timing import clock

_SEGMENT = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}"
_MARKER = "__lerobot_type__"
_CHUNK = "chunk"
_TRAINED = "rtc_trained"
_CLOSE_TIMEOUT = 0.3
_BUSY_TIMEOUT = 15.0
"""Seconds to wait for the server to be free. It drops a client that died after 10 s."""

_Segment = Annotated[str, msgspec.Meta(pattern=f"^({_SEGMENT})?$")]
_Steps = Annotated[int, msgspec.Meta(ge=0, le=10_000)]


class _Envelope(msgspec.Struct):
    """Every message. A reply repeats its request's identifiers."""

    version: Literal[1]
    message_type: str
    instance_id: _Segment
    session_id: _Segment
    generation: int
    request_id: str
    body: dict[str, Any]


class _Feature(msgspec.Struct):
    """One of the deployment's inputs, or its output."""

    name: str
    shape: tuple[Annotated[int, msgspec.Meta(ge=1, le=16384)], ...]
    dtype: Literal["bool", "uint8", "int32", "int64", "float32", "float64"]
    kind: Literal["tensor", "rgb"]
    names: tuple[str, ...]
    semantics: str

    def tensor(self) -> Tensor:
        joints = tuple(name.removesuffix(".pos") for name in self.names)
        return Tensor(self.shape, np.dtype(self.dtype), 1, joints)


class _Capabilities(msgspec.Struct):
    """What a deployment takes and gives."""

    modes: list[str]
    features: list[_Feature]
    action_feature: _Feature
    action_interval: Annotated[float, msgspec.Meta(gt=0)]
    prediction_steps: _Steps
    rtc_horizon: _Steps = 0
    training_max_delay: _Steps = 0
    model_action_dim: int | None = None
    """It is given only if the model's actions are wider than the dataset's."""


class _Descriptor(msgspec.Struct):
    """A deployment's answer to `describe`."""

    artifact_identity: str
    semantics: str
    capabilities: _Capabilities


class _Busy(ServerError):
    """Another client has the server's one session."""


class LeRobotEngine(ServerEngine):
    """Inputs and the output are named as the deployment's features.

    With real-time chunking, each request carries the unplayed rest of the last reply. The model
    then keeps the steps that will be played while it computes, and goes on smoothly from them.
    """

    protocol = "LeRobot"
    default_port = 7447
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    optional = frozenset([TASK])

    def __init__(self, server: Server, timeout: float) -> None:
        super().__init__(server, timeout)
        deployment = self.address.path.strip("/")
        if not re.fullmatch(_SEGMENT, deployment):
            raise InputError(f"add the name of the server's deployment: {self.where}/DEPLOYMENT")
        if self._key:
            raise InputError("LeRobot's server takes no key. Remove `api_key_env`.")
        require("zenoh", "eclipse-zenoh", "a lerobot:// server")
        self._deployment = deployment
        self._zenoh: Any = None
        self._declared: list[Any] = []
        self._replies: queue.Queue[bytes] = queue.Queue(16)
        self._is_alive = False
        self._instance = ""
        self._session = ""
        self._generation = 0
        self._sequence = 0
        self._last: tuple[np.ndarray, np.ndarray] | None = None
        """The last chunk, in the dataset's units and in the model's."""
        self._descriptor = self._call(self._describe, CONNECT_TIMEOUT)
        self._disconnect()
        capabilities = self._descriptor.capabilities
        self._mode = _choose_mode(capabilities.modes, server.real_time_chunking)
        self.continues_chunks = self._mode != _CHUNK
        self.rate = 1 / capabilities.action_interval
        self.inputs = {f.name: f.tensor() for f in capabilities.features} | {TASK: TEXT}
        self.outputs = {capabilities.action_feature.name: capabilities.action_feature.tensor()}

    def _ask(
        self, inputs: Mapping[str, Any], outputs: Sequence[str], context: Context, end: Deadline
    ) -> list[np.ndarray]:
        if not (self._session and self._is_alive):
            self._open_session(end)
        elif context.is_first:
            self._generation += 1
            self._control("reset", end)
        self._sequence += 1
        features = self._descriptor.capabilities.features
        request = self._envelope(
            "observation",
            sequence=self._sequence,
            artifact_identity=self._descriptor.artifact_identity,
            observation_id=str(self._sequence),
            capture_time=clock.now() / clock.SECOND,
            task=str(inputs.get(TASK, context.task)),
            task_version=0,
            features={f.name: _encode_array(inputs[f.name], f.kind) for f in features},
            **self._continuation(context),
        )
        with _zenoh_errors():
            self._zenoh.put(self._key_of("obs"), msgspec.msgpack.encode(request))
        body = self._await(self._replies, request, "action", end).body
        actions = _decode_array(body["canonical_actions"])
        if self.continues_chunks:
            self._last = actions, _decode_array(body["model_actions"])
            if len(self._last[1]) != len(actions):
                raise ValueError("its two forms of the chunk differ in length")
        return [actions]

    def _continuation(self, context: Context) -> dict[str, Any]:
        """The server refuses a delay with no prefix, and a trained model one past its limits."""
        if self._last is None or context.played is None or context.played >= len(self._last[0]):
            return {"delay": 0, "canonical_continuation": None, "model_continuation": None}
        capabilities = self._descriptor.capabilities
        canonical, model = (rows[context.played :] for rows in self._last)
        delay = min(context.delay, len(canonical), capabilities.prediction_steps)
        if self._mode == _TRAINED:
            delay = min(delay, capabilities.rtc_horizon, capabilities.training_max_delay)
        return {
            "delay": delay,
            "canonical_continuation": _encode_array(canonical),
            "model_continuation": _encode_array(model),
        }

    def _describe(self, end: Deadline) -> _Descriptor:
        import zenoh

        self._disconnect()
        config = zenoh.Config()
        # By default, Zenoh listens on every interface and looks for peers by multicast.
        for key, value in {
            "mode": "client",
            "listen/endpoints": [],
            "connect/endpoints": [f"tcp/{self.host_and_port}"],
            "connect/timeout_ms": 0,
            "connect/exit_on_failure": True,
            "scouting/multicast/enabled": False,
            "scouting/gossip/enabled": False,
            "transport/shared_memory/enabled": False,
            "transport/unicast/open_timeout": int(1000 * end.left(CONNECT_TIMEOUT)) + 1,
            "transport/link/rx/max_message_size": LARGEST_REPLY,
        }.items():
            config.insert_json5(key, json.dumps(value))
        try:
            self._zenoh = zenoh.open(config)
        except zenoh.ZError:
            raise ConnectionError("nothing accepts the connection") from None
        atexit.register(self.close)  # or the server would refuse the next client for 10 s
        self._is_alive = True
        reply = self._query("describe", self._envelope("describe"), "descriptor", end)
        self._instance = reply.instance_id
        if not reply.body["ready"]:
            raise ServerError(reply.body.get("failure") or "it is not ready.")
        return msgspec.convert(reply.body, _Descriptor)

    def _open_session(self, end: Deadline) -> None:
        descriptor = self._describe(end)
        if descriptor != self._descriptor:
            raise ServerError("it now serves another model. Launch the station again.")
        capabilities = descriptor.capabilities
        is_wider = self.continues_chunks and capabilities.model_action_dim is not None
        body = {
            "expected_artifact": descriptor.artifact_identity,
            "features": capabilities.features,
            "action_feature": capabilities.action_feature,
            "semantics": descriptor.semantics,
            "action_interval": capabilities.action_interval,
            "mode": self._mode,
            "encoding": "raw",
            "required_capabilities": ["rtc_model_space_v1"] if is_wider else [],
        }
        last_try = clock.now() + clock.nanoseconds(end.left(_BUSY_TIMEOUT) - 0.2)
        while True:
            try:
                accepted = self._query("open", self._envelope("open", **body), "accepted", end)
                break
            except _Busy:
                if clock.now() > last_try:
                    raise ServerError("it has another client, and serves one at a time.") from None
                clock.sleep(end.left())
        alive = self._key_of("alive")
        self._session = accepted.session_id
        self._replies = queue.Queue(16)
        with _zenoh_errors():
            subscribe = self._zenoh.declare_subscriber
            presence = _callback(self._note_presence)
            self._declared = [
                self._zenoh.liveliness().declare_subscriber(alive, presence, history=True),
                subscribe(self._key_of("act"), _callback(self._keep_reply)),
                # The server answers nothing until this has a subscriber too.
                subscribe(self._key_of("language/result"), _callback(lambda sample: None)),
                self._zenoh.liveliness().declare_token(self._key_of("alive")),
            ]
        self._control("reset", end)

    def _control(self, operation: str, end: Deadline) -> None:
        self._last = None
        self._query("control", self._envelope("control", operation=operation), "ack", end)

    def _query(self, name: str, request: _Envelope, expected: str, end: Deadline) -> _Envelope:
        replies: queue.Queue[bytes] = queue.Queue(16)

        def keep(reply: Any) -> None:
            if reply.ok:
                with contextlib.suppress(queue.Full):
                    replies.put_nowait(reply.ok.payload.to_bytes())

        with _zenoh_errors():
            payload = msgspec.msgpack.encode(request)
            timeout = end.left(FIRST_TIMEOUT)
            self._zenoh.get(self._key_of(name), _callback(keep), payload=payload, timeout=timeout)
        try:
            return self._await(replies, request, expected, end)
        except TimeoutError:
            if name != "describe":
                raise
            raise ConnectionError(f'no deployment "{self._deployment}" answers there') from None

    def _await(
        self, replies: queue.Queue[bytes], request: _Envelope, expected: str, end: Deadline
    ) -> _Envelope:
        while True:
            try:
                reply = msgspec.msgpack.decode(replies.get(timeout=end.left()), type=_Envelope)
            except queue.Empty:
                if not self._is_alive:
                    raise ConnectionError("it has ended") from None
                continue
            if reply.request_id != request.request_id:
                continue
            if reply.message_type == "error":
                error = _Busy if reply.body["code"] == "busy" else ServerError
                raise error(reply.body["message"])
            if reply.message_type != expected:
                raise ValueError(f"it answered with {reply.message_type}")
            return reply

    def _keep_reply(self, sample: Any) -> None:
        with contextlib.suppress(queue.Full):
            self._replies.put_nowait(sample.payload.to_bytes())

    def _note_presence(self, sample: Any) -> None:
        import zenoh

        if sample.kind == zenoh.SampleKind.DELETE:
            self._is_alive = False

    def _envelope(self, kind: str, **body: Any) -> _Envelope:
        request = uuid.uuid4().hex
        return _Envelope(1, kind, self._instance, self._session, self._generation, request, body)

    def _key_of(self, name: str) -> str:
        """Under the session if there is one, or else under the instance or the deployment."""
        key = f"lerobot/inference/v1/deployments/{self._deployment}"
        if self._instance:
            key += f"/instances/{self._instance}"
        if self._session:
            key += f"/sessions/{self._session}"
        return f"{key}/{name}"

    def _disconnect(self) -> None:
        if self._zenoh is not None:
            atexit.unregister(self.close)
            if self._session and self._is_alive:
                with contextlib.suppress(OSError, ServerError, *MALFORMED):
                    self._control("close", Deadline(_CLOSE_TIMEOUT))
            with contextlib.suppress(OSError), _zenoh_errors():
                self._zenoh.close()
        self._zenoh = None
        self._declared = []
        self._instance = ""
        self._session = ""
        self._generation = 0


def _choose_mode(offered: Sequence[str], real_time: bool | None) -> str:
    wanted = {None: (_TRAINED, "rtc_guided", _CHUNK), True: (_TRAINED, "rtc_guided")}
    for mode in wanted.get(real_time, (_CHUNK,)):
        if mode in offered:
            return mode
    raise InputError(
        f"the deployment offers only {', '.join(offered)}. Change `real_time_chunking` here, or "
        "`execution.supported_modes` there."
    )


def _callback(function: Any) -> Any:
    """It runs on Zenoh's own thread. By default each gets a Python thread, which blocks an exit."""
    import zenoh

    return zenoh.handlers.Callback(function, indirect=False)


@contextlib.contextmanager
def _zenoh_errors() -> Any:
    import zenoh

    try:
        yield
    except zenoh.ZError as error:
        raise ConnectionError(error) from None


def _encode_array(array: np.ndarray, kind: str = "tensor") -> dict[str, Any]:
    record = {_MARKER: kind, "dtype": array.dtype.name, "shape": array.shape}
    if kind == "rgb":
        return record | {"encoding": "raw", "channel_order": "RGB", "data": array.tobytes()}
    if not np.isfinite(array).all():  # the server would not reply
        raise ServerError("it takes no observation that is not finite.")
    return record | {"endianness": "little", "data": array.tobytes()}


def _decode_array(record: Mapping[str, Any]) -> np.ndarray:
    if record["endianness"] != "little" or len(record["shape"]) != 2:
        raise ValueError("a chunk is not a little-endian matrix")
    return array_of(record["data"], record["dtype"], record["shape"])
