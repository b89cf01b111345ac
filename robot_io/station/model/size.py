"""Refuses a model that is too large, before MuJoCo spends minutes on it."""

import contextlib
import math
import re
import xml.etree.ElementTree as ET
from collections import Counter
from pathlib import Path

from robot_io.errors import InputError
from robot_io.files.text import read_text

MAX_MODEL_BYTES = 32 << 20
MOST_LINKS = 1000
MOST_JOINTS = 500
MOST_SHAPES = 10_000
MOST_ELEMENTS = 100_000
DEEPEST = 200

_MOST = {
    "links": MOST_LINKS,
    "moving joints": MOST_JOINTS,
    "shapes": MOST_SHAPES,
    "elements": MOST_ELEMENTS,
    "included files": 1000,
}
_KINDS = {
    "link": "links",
    "body": "links",
    "freejoint": "moving joints",
    "geom": "shapes",
    "collision": "shapes",
    "visual": "shapes",
    "composite": "links",
    "flexcomp": "shapes",
}


def require_modest(root: ET.Element, path: Path) -> None:
    """Counts what MJCF's `include`, `model`, `replicate` and the like would make, too."""
    counts: Counter[str] = Counter()
    waiting = [(root, "", path, 1, 1)]
    while waiting:
        element, parent, file, depth, copies = waiting.pop()
        if depth > DEEPEST:
            raise InputError(f"{path}: it is nested past the limit of {DEEPEST} levels.")
        if element.tag in ("replicate", "composite", "flexcomp"):
            sizes = re.findall(r"\d{1,12}", element.get("count", ""))[:3]
            copies *= max(math.prod(map(int, sizes)), 1)
        for kind in ("elements", _kind(element, parent)):
            counts[kind] += copies
            if counts[kind] > _MOST.get(kind, math.inf):
                raise InputError(f"{path}: it has more than the limit of {_MOST[kind]} {kind}.")
        waiting += [(child, element.tag, file, depth + 1, copies) for child in element]
        if element.tag in ("include", "model") and (name := element.get("file")):
            inner = next((f for f in (path.parent / name, file.parent / name) if f.is_file()), None)
            with contextlib.suppress(InputError, ET.ParseError):  # MuJoCo will judge it
                if inner:
                    content = ET.fromstring(read_text(inner, MAX_MODEL_BYTES).encode())
                    waiting.append((content, element.tag, inner, depth + 1, copies))


def _kind(element: ET.Element, parent: str) -> str:
    if element.tag == "joint":  # tendons, equalities and transmissions only name one
        moves = parent in ("body", "robot") and element.get("type") != "fixed"
        return "moving joints" if moves else ""
    if element.tag in ("include", "model"):
        return "included files"
    return _KINDS.get(element.tag, "")
