"""Tells whether cameras have moved, from the station's mounts or since an earlier recording."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.sim2real.align import page, results
from robot_io.sim2real.align.cameras import BETTER_BY, CameraFit, Gap, find_camera
from robot_io.sim2real.align.session import Options, open_session, station_for
from robot_io.sim2real.align.views import split

MOVED = "moved"
IN_PLACE = "in place"
UNKNOWN = "can't tell"
_SUMMARIES = {MOVED: "Moved", UNKNOWN: "Can't tell", IN_PLACE: "In place"}


def check(
    path: Path,
    options: Options,
    since: Path | None = None,
    html: Path | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    station = station_for(path, options, needs_file=False)
    earlier: dict[str, CameraFit] = {}
    if since:
        with open_session(since, station, options) as session:
            for name, views in session.views.items():
                say(f"Looking for {name} in {since}.")
                earlier[name] = find_camera(
                    session.renderer, name, views, options.tolerance, is_relative=True
                )
    cameras = {}
    figures = {}
    with open_session(path, station, options) as session:
        twin = session.renderer.twin
        notes = session.notes
        for name, views in session.views.items():
            say(f"Looking for {name} in {path}.")
            then = earlier.get(name)
            before = then.estimate if then else {}
            if then and then.uncertainty is None:
                fit = CameraFit(name, f"in {since}, {then.problem}")
            elif then and then.correction and any(view.lens.is_calibrated for view in views):
                fit = CameraFit(name, f"its lens is calibrated now, and was not in {since}")
            else:
                if then and then.correction:
                    views = [view.corrected(then.correction) for view in views]
                start = before.get(("mount", name))
                fit = find_camera(session.renderer, name, views, options.tolerance, start)
            if then and then.problem and then.uncertainty:
                notes.append(f"For {name} in {since}, {then.problem}.")
            cameras[name] = results.camera_result(
                twin, fit, status_of(fit, then, options.tolerance)
            )
            notes += results.camera_notes(twin, fit)
            if html and fit.estimate:
                held_out = split(fit.views)[1]
                figures[name] = page.overlays(session.renderer, held_out, before, fit.estimate, {})
    summary = [
        f"{words}: {', '.join(names)}."
        for status, words in _SUMMARIES.items()
        if (names := [name for name, camera in cameras.items() if camera["status"] == status])
    ]
    result = {
        "path": str(path),
        "cameras": cameras,
        "objects": {},
        "colours": {},
        "notes": notes,
        "summary": " ".join(summary),
        "station": None,
        "report": str(html) if html else None,
    }
    if html:
        page.write_page(html, result, figures)
    return result


def status_of(fit: CameraFit, then: CameraFit | None, tolerance: Gap) -> str:
    """A camera that is not fixed to the tolerance may still have moved by more than its doubt."""
    if fit.change is None or fit.uncertainty is None:
        return UNKNOWN
    doubt = np.hypot(fit.uncertainty, then.uncertainty if then and then.uncertainty else 0)
    if fit.change.exceeds(np.maximum(tolerance, doubt)):
        return MOVED if fit.after.match >= fit.before.match + BETTER_BY else UNKNOWN
    is_vague = fit.problem or (then and then.problem)
    return UNKNOWN if is_vague or fit.change.exceeds(tolerance) else IN_PLACE
