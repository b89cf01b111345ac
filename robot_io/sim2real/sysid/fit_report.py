"""Says what a fit found, and how it does on the data that it has not seen."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.hal.device import Device
from robot_io.reports import pages
from robot_io.reports.html import save_page
from robot_io.sim2real.logs.recordings import Recording
from robot_io.sim2real.sysid.fitting import NAMES, Fit
from robot_io.sim2real.sysid.judging import PURE_DELAY, WORTHWHILE, Trace, pooled

LABELS = {
    PURE_DELAY: "best pure delay",
    "model": "model alone",
    "last_fit": "last fit",
    "fit": "fit",
    "hybrid": "fit and residual",
}
LEGEND = "± is half of a 95% interval. ? marks what the data leave open; a blank was not fitted."
_NEGLIGIBLE = 0.01  # of the error before any fit: so small a gain only mends the fit's own rounding


def summarise(
    recordings: Sequence[Recording],
    devices: Mapping[str, Device],
    fits: Mapping[str, Fit],
    traces: Sequence[Trace],
    notes: Sequence[str],
) -> dict[str, Any]:
    errors = pooled(traces)
    by_joint: dict[str, list[Trace]] = {}
    for trace in traces:
        by_joint.setdefault(trace.track.joints[trace.joint], []).append(trace)
    each = [pooled([t for t in traces if t.recording is recording]) for recording in recordings]
    helps = _residual_helps(errors, each)
    return {
        "devices": {name: _parameters(devices[name], fit) for name, fit in fits.items()},
        "held_out": {
            "samples": sum(int(trace.judged.sum()) for trace in traces),
            "rms": errors,
            "joints": {joint: pooled(own) for joint, own in by_joint.items()},
        },
        "residual_helps": helps,
        "recordings": [
            {"path": str(recording.path), "held_out": _part(recording), "rms": own}
            for recording, own in zip(recordings, each, strict=True)
        ],
        "verdict": list(_verdict(errors, each, helps)),
        "notes": list(notes),
    }


def _parameters(device: Device, fit: Fit) -> dict[str, Any]:
    joints = {
        joint: {
            name: {
                "value": float(fit.values[row, column]),
                "uncertainty": float(2 * fit.deviations[row, column]),
                "determined": bool(fit.determined[row, column]),
            }
            for row, name in enumerate(NAMES)
            if np.isfinite(fit.deviations[row, column])
        }
        for column, joint in enumerate(device.joints)
    }
    return {"delay": fit.delay, "delay_uncertainty": 2 * fit.delay_deviation, "joints": joints}


def _part(recording: Recording) -> str:
    if recording.held_out_from == np.inf:
        return "none"
    return "all" if recording.held_out_from <= recording.span[0] else "end"


def _residual_helps(errors: Mapping[str, float], each: Sequence[Mapping]) -> bool | None:
    if "hybrid" not in errors:
        return None
    wins = [own["hybrid"] < own["fit"] for own in each if own]
    at_first = errors.get("model", errors[PURE_DELAY])
    least_gain = max((1 - WORTHWHILE) * errors["fit"], _NEGLIGIBLE * at_first)
    return errors["fit"] - errors["hybrid"] > least_gain and 2 * sum(wins) > len(wins)


def _verdict(
    errors: Mapping[str, float], each: Sequence[Mapping], helps: bool | None
) -> Iterator[str]:
    if not errors:
        yield "The fit could not be judged: the held-out data have no sample with torque on."
        return
    fit = errors["fit"]
    rivals = {
        model: errors[model] for model in (PURE_DELAY, "model", "last_fit") if model in errors
    }
    against = (f"{rms:.3g} for the {LABELS[model]}" for model, rms in rivals.items())
    yield f"On held-out data the fit's RMS error is {fit:.3g}, against {', '.join(against)}."
    for model, rms in rivals.items():
        if rms * WORTHWHILE < fit:
            how = "worse" if rms < fit * WORTHWHILE else "no better"
            yield f"So the fit is {how} than the {LABELS[model]}."
    if helps is not None:
        hybrid = errors["hybrid"]
        wins = [own["hybrid"] < own["fit"] for own in each if own]
        figures = (
            f"{hybrid:.3g} with it ({hybrid / max(fit, 1e-12) - 1:+.0%}), and lower in "
            f"{sum(wins)} of {len(wins)} recordings"
        )
        if helps:
            yield f"The learned residual lowers the error further: {figures}."
        else:
            how = "does not lower the error" if hybrid >= fit else "makes no clear difference"
            yield f"The learned residual {how}: {figures}. It is left out."


def parameter_table(result: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    def cell(found: Mapping | None) -> str:
        if not found:
            return ""
        mark = "" if found["determined"] else " ?"
        return f"{found['value']:.3g} ± {found['uncertainty']:.2g}{mark}"

    rows = [
        [
            joint,
            f"{1000 * device['delay']:g} ± {1000 * device['delay_uncertainty']:.2g}",
            *(cell(found.get(name)) for name in NAMES),
        ]
        for device in result["devices"].values()
        for joint, found in device["joints"].items()
    ]
    return ["joint", "delay, ms", *NAMES], rows


def error_table(result: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    held = result["held_out"]
    rows = list(held["joints"].items()) if len(held["joints"]) > 1 else []
    rows.append(("pooled", held["rms"]))
    headings = ["held-out RMS, rad or m", *(LABELS[model] for model in held["rms"])]
    return headings, [[name, *map(pages.number, rms.values())] for name, rms in rows]


def write_page(path: Path, result: Mapping[str, Any], traces: Sequence[Trace]) -> None:
    models = list(result["held_out"]["rms"])
    recordings = [
        [r["path"], r["held_out"], *(pages.number(r["rms"].get(model)) for model in models)]
        for r in result["recordings"]
    ]
    method = (
        "Each recording's commands are replayed from its first position, uncorrected. Errors "
        f"are over the {result['held_out']['samples']} held-out samples with torque on. The pure "
        "delay is the best for each joint and recording, chosen on those very samples."
    )
    figures = (figure for trace in traces[: pages.MOST_PLOTS // 2] for figure in _plots(trace))
    body = [
        "<h1>Identification</h1>",
        pages.paragraphs([*result["verdict"], *result["notes"]]),
        "<h3>Errors</h3>" + pages.paragraphs([method]) + pages.table(*error_table(result)),
        "<h3>Parameters, in SI units</h3>" + pages.paragraphs([LEGEND]),
        pages.table(*parameter_table(result)),
        "<h3>Recordings</h3>",
        pages.table(["file", "held out", *(LABELS[model] for model in models)], recordings),
        "<h3>Held-out motion</h3>" + pages.grid(figures),
    ]
    save_page(path, "Identification", "".join(body))


def _plots(trace: Trace) -> Iterator[str]:
    track = trace.track
    shown = trace.track.times >= trace.recording.held_out_from
    times = track.times[shown]
    measured = track.position[shown, trace.joint]
    title = f"{trace.recording.name}: {track.joints[trace.joint]}"
    twins = {LABELS[m]: values[shown] for m, values in trace.predicted.items() if m != PURE_DELAY}
    lines = {"measured": measured, "commanded": track.commanded(trace.joint).at(times)}
    yield pages.plot(title, "rad or m", times, {"fit": twins["fit"], **lines})
    errors = {name: twins[name] - measured for name in sorted(twins)}
    yield pages.plot(f"{title}, error", "rad or m", times, errors)
