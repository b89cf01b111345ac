"""An operator's acts on episodes. The command line, Python and the ROS services share them."""

import time
from pathlib import Path

from robot_io.errors import InputError, StationError, suggest
from robot_io.ipc.operator import POLICY, SYNCHRONIZER, Operator

ACTS = {"start": "Recording {}.", "stop": "Saved {}.", "discard": "Moved aside, to {}."}
OUTCOMES = ("success", "failure", "unknown")
NOT_RECORDING = "This station does not record. Launch it with record:=FOLDER."
LONGEST_TEXT = 10_000
_CLOSING_TIMEOUT = 30.0


def labels_of(task: str = "", outcome: str = "", notes: str = "") -> dict[str, str]:
    if outcome and outcome not in OUTCOMES:
        raise InputError(f'outcome: "{outcome}" is not known. {suggest(outcome, OUTCOMES)}')
    given = {"task": task, "outcome": outcome, "notes": notes}
    labels = {
        key: str(text).encode(errors="replace").decode() for key, text in given.items() if text
    }
    for key, text in labels.items():
        if len(text) > LONGEST_TEXT:
            raise InputError(f"{key}: this is longer than the limit of {LONGEST_TEXT} characters.")
    return labels


def request_episode(operator: Operator, act: str, labels: dict[str, str]) -> Path:
    """It does not wait for the bag to close."""
    if SYNCHRONIZER not in operator.nodes:
        raise StationError(NOT_RECORDING)
    reply = operator.request(SYNCHRONIZER, {"action": f"{act}_episode", "labels": labels})
    if number := reply.get("redraw"):
        nodes = sorted(set(operator.devices.values()))
        operator.ask(nodes, {"action": "redraw", "episode": number}, 0.5)
    if act == "start" and POLICY in operator.nodes:  # its recurrent state belongs to the last one
        operator.ask([POLICY], {"action": "episode", "task": labels.get("task", "")}, 0.5)
    return Path(reply["path"])


def act_on_episode(
    operator: Operator, act: str, task: str = "", outcome: str = "", notes: str = ""
) -> Path:
    """Returns the episode's folder; after a stop or a discard, once its bag is closed.

    An empty label keeps its value.
    """
    path = request_episode(operator, act, labels_of(task, outcome, notes))
    deadline = time.monotonic() + _CLOSING_TIMEOUT
    while act != "start":
        reply = operator.request(SYNCHRONIZER, {"action": "episodes"})
        if path.name not in reply["writing"]:
            if failure := reply["failures"].get(path.name):
                raise StationError(failure)
            break
        if time.monotonic() > deadline:
            raise StationError(f"{path} has ended, but the disk is still taking it.")
        time.sleep(0.02)
    return path
