"""Fits a station to a recording: first the cameras, by the robot, and then the scene."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.sim2real.align import folder, page, results
from robot_io.sim2real.align.cameras import CameraFit, find_camera
from robot_io.sim2real.align.colours import ColourFit, fit_colours
from robot_io.sim2real.align.objects import ObjectFit, find_object
from robot_io.sim2real.align.posed import Estimate, Key, Piece
from robot_io.sim2real.align.scene_file import SceneFile
from robot_io.sim2real.align.session import Options, Session, open_session, station_for
from robot_io.sim2real.align.views import split
from robot_io.station.spec.station import Station


def align(
    path: Path,
    out: Path,
    options: Options,
    objects: Sequence[str] = (),
    say: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Writes what is better on the held-out images. If nothing is, it writes only the report."""
    folder.require_unused(out)
    station = station_for(path, options, needs_file=True)
    base = Path(station.files[0])
    with open_session(path, station, options) as session:
        twin = session.renderer.twin
        scene = SceneFile(base, twin)
        pieces = scene.objects(objects)
        cameras = []
        for name, views in session.views.items():
            say(f"Looking for {name}.")
            cameras.append(find_camera(session.renderer, name, views, options.tolerance))
        found, colours = _fit_scene(
            session, scene, cameras, pieces, options.tolerance.distance, say
        )
        moved = [fit for fit in found if fit.is_better]
        paint = {geom: fit.colour for geom, fit in colours.items() if fit.is_better}
        figures = _figures(session, cameras, moved, paint)
    mounts = {
        fit.name: folder.camera_keys(twin, fit.name, fit.estimate, fit.views[0].lens.pinhole.fovy)
        for fit in cameras
        if fit.is_better
    }
    changed = [*mounts, *(fit.piece.name for fit in moved), *(["colours"] if paint else [])]
    result = {
        "path": str(path),
        "cameras": {fit.name: results.camera_result(twin, fit) for fit in cameras},
        "objects": {fit.piece.name: results.object_result(twin, fit) for fit in found},
        "colours": {
            twin.model.geom(geom).name or f"geom {geom}": results.colour_result(fit)
            for geom, fit in colours.items()
        },
        "notes": [
            *session.notes,
            *(note for fit in cameras for note in results.camera_notes(twin, fit)),
            *_notes(station, mounts, moved),
        ],
        "summary": f"Fitted: {', '.join(changed)}."
        if changed
        else "Nothing was found that is better than the station, so no fit is written.",
        "station": str(out / folder.STATION) if changed else None,
        "report": str(out / (folder.REPORT if changed else folder.REJECTED)),
    }
    out.mkdir(parents=True, exist_ok=True)
    folder.require_unused(out)  # again, since the fit took a while
    if changed:
        text = scene.fitted(moved, paint, out) if moved or paint else None
        folder.write_fit(out, base, mounts, text, result)
    page.write_page(Path(str(result["report"])), result, figures)
    return result


def _merged(fits: Sequence[CameraFit | ObjectFit]) -> dict[Key, np.ndarray]:
    return {key: value for fit in fits for key, value in fit.estimate.items()}


def _fit_scene(
    session: Session,
    scene: SceneFile,
    cameras: Sequence[CameraFit],
    pieces: Sequence[Piece],
    tolerance: float,
    say: Callable[[str], None],
) -> tuple[list[ObjectFit], dict[int, ColourFit]]:
    renderer = session.renderer
    placed = [fit for fit in cameras if not fit.problem and renderer.twin.known_from(fit.name)[0]]
    if not placed:
        return [ObjectFit(piece, "no camera's place in the world is known") for piece in pieces], {}
    parts = [split(fit.views) for fit in placed]
    fitting = [view for own, _ in parts for view in own]
    held_out = [view for _, own in parts for view in own]
    found: list[ObjectFit] = []
    estimate: Estimate = _merged(placed)
    for piece in pieces:
        say(f"Looking for {piece.name}.")
        found.append(find_object(renderer, piece, fitting, held_out, estimate, tolerance))
        if not found[-1].problem:
            estimate = {**estimate, **found[-1].estimate}
    geoms = {geom: np.inf for geom in scene.geoms if not renderer.twin.model.geom_bodyid[geom]}
    geoms |= {geom: fit.until for fit in found if not fit.problem for geom in fit.piece.geoms}
    geoms = {geom: until for geom, until in geoms.items() if scene.is_plain(geom)}
    return found, fit_colours(renderer, fitting[::2], held_out, estimate, geoms) if geoms else {}


def _figures(
    session: Session,
    cameras: Sequence[CameraFit],
    objects: Sequence[ObjectFit],
    paint: Mapping[int, np.ndarray],
) -> dict[str, str]:
    after = _merged([*cameras, *objects])
    return {
        fit.name: page.overlays(session.renderer, split(fit.views)[1], {}, after, paint)
        for fit in cameras
        if fit.estimate
    }


def _notes(station: Station, mounts: Mapping[str, Any], moved: Sequence[ObjectFit]) -> list[str]:
    notes = [
        f"The station's `imperfections` still move {name} from its new mount, in the simulator."
        for name in mounts
        if any(key.startswith(f"devices.{name}.pose") for key in station.imperfections)
    ]
    return notes + [
        f"The collision filter will keep clear of {fit.piece.name} as fitted. Check its place."
        for fit in moved
        if not fit.piece.is_loose
    ]
