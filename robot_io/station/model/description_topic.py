"""`model: topic:/robot_description`: the URDF that a running ROS driver publishes."""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.files.yaml_file import Document, Key

PREFIX = "topic:"
_SECONDS = 30


def fetch_description(name: str, document: Document, key: Key) -> Path:
    """Saves it as a file, which a recording then keeps like any other model."""
    topic = name.removeprefix(PREFIX).strip()
    if len(topic) > 200 or not re.fullmatch(r"(/[A-Za-z_][A-Za-z0-9_]*)+", topic):
        raise document.error(key, "write the topic in full, as in topic:/robot_description.")
    try:  # in a process of its own, since loading a station opens no ROS graph
        reader = subprocess.run(
            [sys.executable, "-m", "robot_io.ros_api.read_description", topic],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            env={**os.environ, "PYTHONSAFEPATH": "1"},
        )
    except subprocess.TimeoutExpired:
        raise document.error(key, f"ROS did not start within {_SECONDS} s.") from None
    if reader.returncode:
        cause = reader.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise document.error(key, cause or f"{topic} could not be read.")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "robot_io")
    folder = cache / "descriptions" / hashlib.sha256(reader.stdout).hexdigest()[:16]
    path = folder / "robot_description.urdf"
    try:
        write_whole(path, reader.stdout)
    except InputError as error:
        raise document.error(key, f"{error} Set XDG_CACHE_HOME.") from None
    return path
