"""Reads the YAML that Python trainers dump. Its tags are ignored, and nothing is executed."""

import re
from pathlib import Path
from typing import Any

from robot_io.files.text import read_text
from robot_io.files.yaml_file import parse_yaml

ALL = [None, None, None]
"""What is left of `slice(None)`."""


def read_python_yaml(path: Path) -> dict[str, Any]:
    return parse_yaml(re.sub(r"!!python/[^\s,\[\]{}]*", "", read_text(path)), path).data
