"""Finds a LeRobot checkpoint's folder, and checks that loading it runs no code of its own."""

import json
import os
from pathlib import Path
from typing import Any

from robot_io.errors import InputError
from robot_io.files.text import read_text


def find_checkpoint(path: Path) -> Path | None:
    """The folder with config.json, given that, a file in it, or a training run's folder."""
    places = [path, path / "pretrained_model", path / "checkpoints/last/pretrained_model"]
    if path.name in ("config.json", "model.safetensors"):
        places.append(path.parent)
    return next((place for place in places if os.path.isfile(place / "config.json")), None)


def processor_steps(folder: Path) -> list[dict[str, Any]]:
    """Refuses a step that LeRobot has not registered, for which it runs whatever the file names."""
    steps = []
    for file in (folder / f"policy_{stage}processor.json" for stage in ("pre", "post")):
        if not file.exists():
            continue
        try:
            own = [dict(step) for step in json.loads(read_text(file))["steps"]]
        except (json.JSONDecodeError, TypeError, LookupError, RecursionError):
            raise InputError(f"{file}: this is not as LeRobot writes it.") from None
        for step in own:
            if "registry_name" not in step:
                raise InputError(
                    f"{file}: a step names Python to run ({str(step.get('class'))[:80]}). "
                    "Only LeRobot's registered steps are loaded; run this one yourself."
                )
        steps += own
    return steps
