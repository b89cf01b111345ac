"""What `check` and `policy import` say of a policy."""

import math
import statistics
from typing import TYPE_CHECKING, Any

import click

from robot_io.cli.output import print_table, printable
from robot_io.errors import InputError
from robot_io.timing import clock

if TYPE_CHECKING:
    from robot_io.policy.observation import Input
    from robot_io.policy.policy import Policy


def report_policy(policy: "Policy") -> dict[str, Any]:
    from robot_io.policy.engines.engine import Placeholder, Tensor

    chunks = policy.chunks
    return {
        "model": policy.model_path and str(policy.model_path),
        "engine": policy.engine.where,
        "rate": policy.rate,
        "tensors": {name: str(Tensor(i.shape, i.dtype)) for name, i in policy.inputs.items()},
        "frames": {name: i.frames for name, i in policy.inputs.items()},
        "inputs": {name: _layout(i) for name, i in policy.inputs.items()},
        "outputs": {
            name: [{"device": a.device.name, "mode": a.mode, "size": a.size} for a in o.actions]
            for name, o in policy.outputs.items()
        },
        "state": policy.state,
        "chunks": chunks and {"steps": policy.horizon, "join": chunks.join},
        "start": {name: pose.tolist() for name, pose in policy.start.items()},
        "sample_error": policy.sample_error,
        "inference": None if isinstance(policy.engine, Placeholder) else _timing(policy),
    }


def print_policy(report: dict[str, Any]) -> None:
    def say(text: str) -> None:
        click.echo(printable(text))

    for name, parts in report["inputs"].items():
        frames = report["frames"][name]
        again = f", {frames} frames of this, oldest first" if frames > 1 else ""
        say(f"Policy input {name}: {report['tensors'][name]}{again}")
        rows = (
            (f"{p['start']}:{p['start'] + p['size']}", p["term"], p["source"], p["history"])
            for p in parts
        )
        print_table(("slice", "term", "of", "history"), rows)
    for name, source in report["state"].items():
        say(f"Policy state {name}: from {source}")
    for name, parts in report["outputs"].items():
        say(f"Policy output {name}: {', '.join(' '.join(map(str, p.values())) for p in parts)}")
    if chunks := report["chunks"]:
        say(f"It predicts chunks of {chunks['steps']} steps, joined by {chunks['join']}.")
    if report["sample_error"] is not None:
        say(f"It gives the output that was packed with it, to within {report['sample_error']:.1g}.")
    took = report["inference"]
    if not took:
        return
    say(
        f"Inference on {report['engine']} takes {took['median'] * 1e3:.3g} ms (at worst "
        f"{took['worst'] * 1e3:.3g}), and has {took['allowed'] * 1e3:.4g} ms "
        f"at {report['rate']:g} Hz."
    )
    if not took["fits"]:
        say(f"Warning: too slow; the robot {'will pause' if chunks else 'may fall back'}.")


def _layout(entry: "Input") -> list[dict[str, Any]]:
    rows = []
    start = 0
    for part in entry.parts:
        row = {"term": part.name, "size": part.size, "start": start, "source": part.source}
        rows.append(row | {"history": part.history, "joints": list(part.term.joints)})
        start += part.size
    return rows


def _timing(policy: "Policy") -> dict[str, Any]:
    """In seconds. A chunk must last through its own inference and through the next."""
    from robot_io.policy.engines.engine import InferenceError

    inputs = policy.blank_inputs()
    times = list[float]()
    while len(times) < 3 or (len(times) < 200 and sum(times) < 0.5):
        began = clock.now()
        try:
            policy.engine.infer(inputs, policy.fetched)
        except InferenceError as error:
            raise InputError(f"policy: {error}") from None
        times.append((clock.now() - began) / clock.SECOND)
    allowed = math.ceil(policy.horizon / 2) / policy.rate
    median = statistics.median(times)
    return {"median": median, "worst": max(times), "allowed": allowed, "fits": median < allowed}
