"""A result in words and tables, and the report that lays the twin over the recording."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from robot_io.reports import pages
from robot_io.reports.html import Table, save_page
from robot_io.sim2real.align.cameras import Gap
from robot_io.sim2real.align.outline import outline_of
from robot_io.sim2real.align.posed import Estimate
from robot_io.sim2real.align.renderer import Renderer
from robot_io.sim2real.align.views import View

_TITLE = "Alignment: "
_SHOWN = 3
_BEFORE = (255, 40, 200)
_AFTER = (0, 255, 90)
_LEGEND = (
    "These images were held out. The twin's edges are magenta as they were, and green at best. "
    "Beside each, the best twin is blended with the recording."
)


def tables_of(result: Mapping[str, Any]) -> list[Table]:
    def gap(value: Mapping[str, float] | None) -> str:
        return str(Gap(**value)) if value else ""

    def match(fit: Mapping[str, Any]) -> str:
        return "{before:.0%} to {after:.0%}".format(**fit["match"]) if fit["match"] else ""

    def depth(fit: Mapping[str, Any]) -> str:
        errors = (fit["depth_error"] or {}).values()
        return " to ".join("none" if e is None else f"{e * 1000:.1f} mm" for e in errors)

    def listed(values: Sequence[float] | None, scale: float, digits: int) -> str:
        return ", ".join(f"{value * scale:.{digits}f}" for value in values or ())

    cameras = [
        [name, fit["status"], gap(fit["change"]), gap(fit["uncertainty"]), match(fit), depth(fit)]
        for name, fit in result["cameras"].items()
    ]
    objects = [
        [
            *(name, fit["status"], listed(fit["position"], 1000, 1)),
            "" if fit["turn"] is None else f"{math.degrees(fit['turn']):.1f}°",
            *(listed(fit["size"], 1000, 1), match(fit)),
        ]
        for name, fit in result["objects"].items()
    ]
    colours = [
        [
            name,
            fit["status"],
            listed(fit["rgb"], 1, 2),
            "{before:.2f} to {after:.2f}".format(**fit["error"]),
        ]
        for name, fit in result["colours"].items()
    ]
    tables = [
        (["camera", "status", "change", "known to", "edges matched", "depth error"], cameras),
        (["object", "status", "position, mm", "turn", "size, mm", "edges matched"], objects),
        (["geom", "status", "red, green, blue", "colour error"], colours),
    ]
    return [table for table in tables if table[1]]


def lines_of(result: Mapping[str, Any]) -> list[str]:
    fits = (*result["cameras"].items(), *result["objects"].items())
    problems = [f"{name} was not found: {fit['problem']}." for name, fit in fits if fit["problem"]]
    return [*result["notes"], *problems, result["summary"]]


def overlays(
    renderer: Renderer,
    views: Sequence[View],
    before: Estimate,
    after: Estimate,
    paint: Mapping[int, np.ndarray],
) -> str:
    """Of some of one camera's views."""
    everything = np.ones(len(renderer.carriers), bool)
    figures = []
    for index in np.unique(np.linspace(0, len(views) - 1, _SHOWN).astype(int)):
        view = views[index]
        pinhole = view.lens.pinhole
        marked = view.image.copy()
        for estimate, colour in ((before, _BEFORE), (after, _AFTER)):
            render = renderer.shapes(view, estimate, pinhole)
            points = outline_of(render, pinhole, renderer.colours, everything, 8000).points
            columns, rows = (
                np.rint(pinhole.project(points)).clip(0, 2 * pinhole.centre).astype(int).T
            )
            marked[rows, columns] = colour
        blend = view.image // 2 + renderer.image(view, after, paint) // 2
        caption = f"{view.camera} at {view.time:.1f} s"
        figures += [_figure(caption, marked), _figure("Blended", blend)]
    return pages.grid(figures)


def _figure(caption: str, image: np.ndarray) -> str:
    jpeg = io.BytesIO()
    Image.fromarray(image).save(jpeg, "jpeg", quality=88, subsampling=0)
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    return f'<figure><figcaption>{escape(caption)}</figcaption><img alt="" src="{source}"></figure>'


def write_page(path: Path, result: Mapping[str, Any], figures: Mapping[str, str]) -> None:
    title = _TITLE + Path(result["path"]).name
    body = [f"<h1>{escape(title)}</h1>", pages.paragraphs(lines_of(result))]
    body += [pages.table(*table) for table in tables_of(result)]
    for camera, grid in figures.items():
        body += [f"<h3>{escape(camera)}</h3>", pages.paragraphs([_LEGEND]), grid]
    save_page(path, title, "".join(body))


def is_report(path: Path) -> bool:
    """Whether `write_page` wrote it."""
    try:
        with path.open("rb") as file:
            return f"<title>{_TITLE}".encode() in file.read(1000)
    except OSError:
        return False
