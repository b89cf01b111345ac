"""Small servers for LeRobot's and GR00T's protocols, written from how the real ones behave.

Each asks for 0.3 rad, unless `fault` is "silence", "error", "nonsense" or "objects".
"""

import io
import json
import socket
import threading

import msgpack
import numpy as np
import zenoh
import zmq

STEPS = 25


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def feature(name, shape, dtype="float32", kind="tensor", names=()):
    keys = {"shape": list(shape), "dtype": dtype, "kind": kind, "names": list(names)}
    return {"name": name, **keys, "semantics": "test"}


class LeRobotServer:
    """It has one session at a time, and refuses what LeRobot's own refuses."""

    def __init__(self, features=(), modes=("chunk",), joints=("turn.pos",), **capabilities):
        self.fault = None
        self.received = []
        self.resets = 0
        self.session = None
        self.chunk = lambda body: np.full((STEPS, len(joints)), 0.3, "f4")
        self._opened = 0
        self._capabilities = {
            "modes": list(modes),
            "features": [feature("observation.state", [len(joints)], names=joints), *features],
            "action_feature": feature("action", [len(joints)], names=joints),
            "action_interval": 1 / 50,
            "prediction_steps": STEPS,
            "execution_steps": STEPS,
            **capabilities,
        }
        port = free_port()
        self.url = f"lerobot://127.0.0.1:{port}/test"
        config = zenoh.Config()
        for key, value in {
            "listen/endpoints": [f"tcp/127.0.0.1:{port}"],
            "scouting/multicast/enabled": False,
            "scouting/gossip/enabled": False,
            "transport/shared_memory/enabled": False,
        }.items():
            config.insert_json5(key, json.dumps(value))
        self._zenoh = zenoh.open(config)
        deployment = "lerobot/inference/v1/deployments/test"
        self._instance = instance = f"{deployment}/instances/boot"
        self._declared = [
            self._zenoh.declare_queryable(f"{deployment}/describe", self._on_query),
            self._zenoh.declare_queryable(f"{instance}/open", self._on_query),
            self._zenoh.declare_queryable(f"{instance}/sessions/*/control", self._on_query),
            self._zenoh.declare_subscriber(f"{instance}/sessions/*/obs", self._on_observation),
            self._zenoh.liveliness().declare_token(f"{instance}/alive"),
        ]

    def close(self):
        self._zenoh.close()

    def _on_query(self, query):
        with query:
            request = msgpack.unpackb(query.payload.to_bytes())
            query.reply(query.key_expr, msgpack.packb(request | self._answer(request)))

    def _answer(self, request):
        body = request["body"]
        if request["message_type"] == "describe":
            about = {"artifact_identity": "a", "semantics": "test", "ready": True}
            body = about | {"capabilities": self._capabilities}
            return {"message_type": "descriptor", "instance_id": "boot", "body": body}
        if request["message_type"] == "open":
            if self.session:
                return _error("busy", "Deployment owned")
            if body["features"] != self._capabilities["features"]:
                return _error("incompatible", "Ordered feature schema or semantics differ")
            self._opened += 1
            self.session = f"s{self._opened}"
            self.mode = body["mode"]
            self._generation = 0
            return {"message_type": "accepted", "session_id": self.session}
        if body["operation"] == "close":
            self.session = None
        elif request["generation"] > self._generation:
            self._generation = request["generation"]
            self.resets += 1
        return {"message_type": "ack"}

    def _on_observation(self, sample):
        request = msgpack.unpackb(sample.payload.to_bytes(), object_hook=_lerobot_array)
        body = request["body"]
        self.received.append(body)
        rows = self.chunk(body)
        record = {"__lerobot_type__": "tensor", "endianness": "little", "shape": rows.shape}
        record |= {"dtype": "object" if self.fault == "objects" else "float32"}
        actions = record | {"data": rows.tobytes()}
        model = record | {"data": (10 * rows).tobytes()}
        reply = {"canonical_actions": actions, "model_actions": model}
        reply = {"message_type": "action", "body": reply}
        if self.fault == "error":
            reply = _error("execution", "out of memory")
        elif request["generation"] != self._generation:
            reply = _error("stale", "Generation has not been acknowledged")
        elif body["delay"] and body["model_continuation"] is None:
            reply = _error("execution", "RTC delay requires a real continuation prefix.")
        if self.fault != "silence":
            payload = b"\xc1" if self.fault == "nonsense" else msgpack.packb(request | reply)
            self._zenoh.put(f"{self._instance}/sessions/{self.session}/act", payload)


def _error(code, message):
    return {"message_type": "error", "body": {"code": code, "message": message}}


def _lerobot_array(record):
    if "__lerobot_type__" not in record:
        return record
    assert record["__lerobot_type__"] == ("rgb" if len(record["shape"]) == 3 else "tensor")
    return np.frombuffer(record["data"], record["dtype"]).reshape(record["shape"])


class Gr00tServer:
    """With `as_npy`, it has the older of the two encodings."""

    def __init__(self, as_npy=True, cameras=(), frames=(0,), token=None):
        self.fault = None
        self.received = []
        self.resets = 0
        self._as_npy = as_npy
        self._token = token
        marker = "__ModalityConfig_class__" if as_npy else "__ModalityConfig__"
        self._modalities = {
            kind: {marker: True, "as_json": {"modality_keys": keys, "delta_indices": ticks}}
            for kind, keys, ticks in (
                ("video", cameras, [0]),
                ("state", ["single_arm"], frames),
                ("language", ["annotation.human.task_description"], [0]),
                ("action", ["single_arm"], list(range(STEPS))),
            )
        }
        self._socket = zmq.Context.instance().socket(zmq.ROUTER)  # a REP socket can't stay silent
        self.url = f"gr00t://127.0.0.1:{self._socket.bind_to_random_port('tcp://127.0.0.1')}"
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self):
        self._closed.set()
        self._thread.join()

    def _serve(self):
        with self._socket:
            while not self._closed.is_set():
                if self._socket.poll(20):
                    *route, message = self._socket.recv_multipart()
                    reply = self._answer(msgpack.unpackb(message, object_hook=self._decode))
                    if self.fault != "silence":
                        payload = b"\xc1" if self.fault == "nonsense" else msgpack.packb(reply)
                        self._socket.send_multipart([*route, payload])

    def _answer(self, request):
        if request.get("api_token") != self._token:
            return {"error": "Unauthorized: Invalid API token"}
        if self.fault == "error":
            return {"error": "out of memory"}
        if request["endpoint"] == "get_modality_config":
            return self._modalities
        if request["endpoint"] == "reset":
            self.resets += 1
            return {}
        self.received.append(request["data"]["observation"])
        rows = np.full((1, STEPS, 1), 0.3, object if self.fault == "objects" else "f4")
        return [{"single_arm": self._encode(rows)}, {}]

    def _encode(self, array):
        if self._as_npy:
            file = io.BytesIO()
            np.save(file, array)
            return {"__ndarray_class__": True, "as_npy": file.getvalue()}
        kind = b"O" if array.dtype == object else b""
        layout = {b"type": array.dtype.str, b"kind": kind, b"shape": array.shape}
        return {b"nd": True, **layout, b"data": array.tobytes()}

    def _decode(self, record):
        if self._as_npy and "__ndarray_class__" in record:
            return np.load(io.BytesIO(record["as_npy"]))
        if not self._as_npy and b"nd" in record:
            return np.frombuffer(record[b"data"], record[b"type"]).reshape(record[b"shape"])
        return record
