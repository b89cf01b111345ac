"""Reads episodes' paths and writes their verdicts, a line of JSON for each.

It is a process of its own, at low priority, since reading a bag takes a core for seconds.
"""

import json
import sys
from pathlib import Path
from typing import Any

from robot_io.errors import InputError
from robot_io.recording.inspect.summary import summarize
from robot_io.recording.inspect.verdict import POOR

_LONGEST_TEXT = 300


def verdict_of(path: Path) -> dict[str, Any]:
    try:
        summary = summarize(path)
    except (InputError, OSError) as error:
        summary = {"verdict": POOR, "reasons": [str(error)], "duration": 0}
    labels = {
        key: str(summary.get(key, ""))[:_LONGEST_TEXT] for key in ("task", "outcome", "notes")
    }
    reasons = [reason[:_LONGEST_TEXT] for reason in summary["reasons"][:3]]
    return {
        "verdict": summary["verdict"],
        "reasons": reasons,
        "duration": summary["duration"],
        **labels,
    }


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(verdict_of(Path(json.loads(line)))), flush=True)
