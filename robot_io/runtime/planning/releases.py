"""The record of which policies have earned `stage:=full` on which stations, and of each lift."""

import contextlib
import datetime
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robot_io.errors import InputError
from robot_io.policy.weights import external_files
from robot_io.station.spec.station import Station

if TYPE_CHECKING:
    from robot_io.policy.policy import Policy

_MODEL_ARRAYS = (
    "body_pos",
    "body_quat",
    "body_mass",
    "body_ipos",
    "jnt_pos",
    "jnt_axis",
    "jnt_range",
    "geom_type",
    "geom_size",
    "geom_pos",
    "geom_quat",
    "geom_contype",
    "geom_conaffinity",
    "site_pos",
    "site_quat",
    "mesh_vert",
)


def ledger() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state, "robot_io", "releases.jsonl")


def fingerprint(files: Iterable[str | Path], more: str = "") -> str:
    """Of the files' contents, wherever they lie."""
    from robot_io.policy.source import sha256  # it brings in onnxruntime

    return hashlib.sha256("".join([*(sha256(Path(f)) for f in files), more]).encode()).hexdigest()


def _real(station: Station) -> list[str]:
    return sorted(station.real_devices)


def real_movers(station: Station) -> list[str]:
    """The actuated devices that are on hardware."""
    return [name for name in _real(station) if station.devices[name].actuated]


def identity(station: Station, policy: "Policy") -> dict[str, str]:
    """A change to any file of either, or to what is real, is another policy or another station."""
    calibrations = [f for f in station.recording.calibrations.values() if os.path.isfile(f)]
    return {
        "policy": fingerprint(_files_of(policy), policy.sha256()),
        "station": fingerprint([*station.files, *calibrations], ",".join(_real(station))),
        "model": _model_fingerprint(station),
    }


def _model_fingerprint(station: Station) -> str:
    """Of what the filters go by, which meshes and included files are part of."""
    model = station.model()
    arrays = (getattr(model, name).astype(float).round(6) + 0.0 for name in _MODEL_ARRAYS)
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def _files_of(policy: "Policy") -> Iterator[Path]:
    """Beside the model: its manifest, its statistics, and weights that it keeps apart."""
    yield policy.document.path
    for name, entry in policy.manifest.normalize.items():
        if entry.file:
            yield policy.document.file_at(("normalize", name, "file"), entry.file)
    if policy.model_path:
        yield from external_files(policy.model_path)


def verdicts(who: dict[str, str], path: Path | None = None) -> list[dict[str, Any]]:
    """Of constrained evaluations, the oldest first. What can't be read is left out."""
    path = path or ledger()
    found = []
    with contextlib.suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        for line in file:
            with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
                entry = json.loads(line)
                # An entry with no word of the model stands for any.
                is_same = {"model": who.get("model"), **entry["identity"]} == who
                if is_same and entry["event"] in ("passed", "failed"):
                    found.append(entry)
    return found


def is_released(who: dict[str, str], path: Path | None = None) -> bool:
    """The latest constrained evaluation decides."""
    found = verdicts(who, path)
    return bool(found) and found[-1]["event"] == "passed"


def record(event: str, who: dict[str, str], path: Path | None = None, /, **details: Any) -> None:
    path = path or ledger()
    time = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
    user = os.environ.get("USER") or str(os.getuid())
    line = json.dumps({"time": time, "event": event, "user": user, **details, "identity": who})
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        append_line(path, line)
    except OSError as error:
        raise InputError(
            f"stage: this must be recorded in {path}, which can't be written: "
            f"{error.strerror}. Set XDG_STATE_HOME to a folder of yours."
        ) from None


def append_line(path: Path, line: str) -> None:
    """It is on the disk when this returns, and apart from any line that a crash has torn."""
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        if file.read(1) not in (b"", b"\n"):
            line = f"\n{line}"
        file.write(f"{line}\n".encode())
        file.flush()
        os.fsync(file.fileno())
