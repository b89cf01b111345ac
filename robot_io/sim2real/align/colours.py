"""Fits the colours of the scene's geoms. The robot's own colours tell how bright the light is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from robot_io.sim2real.align.objects import hue_gap
from robot_io.sim2real.align.posed import Estimate
from robot_io.sim2real.align.renderer import Renderer
from robot_io.sim2real.align.views import View

_GREYS = (0.2, 0.6)
_FEWEST_PIXELS = 10
_DIMMEST = 0.1
_SAME_HUE = 0.08
_LEAST_CHANGE = 0.08


class ColourFit(NamedTuple):
    """The errors are of the worst of red, green and blue, from 0 to 1, on the held-out images."""

    colour: np.ndarray
    before: float
    after: float

    @property
    def is_better(self) -> bool:
        return self.before > _LEAST_CHANGE and self.after < self.before / 2


def fit_colours(
    renderer: Renderer,
    fitting: Sequence[View],
    held_out: Sequence[View],
    estimate: Estimate,
    geoms: Mapping[int, float],
) -> dict[int, ColourFit]:
    """`geoms` has the last time at which each is in its place. Those not seen are left out."""
    fitted = _apparent_colours(renderer, fitting, estimate, geoms)
    checked = _apparent_colours(renderer, held_out, estimate, geoms)
    fits = {}
    for geom in (geom for geom in fitted if geom in checked):
        colours = (renderer.colours[geom, :3], fitted[geom])
        before, after = (float(np.abs(colour - checked[geom]).max()) for colour in colours)
        fits[geom] = ColourFit(fitted[geom], before, after)
    return fits


def _apparent_colours(
    renderer: Renderer, views: Sequence[View], estimate: Estimate, geoms: Mapping[int, float]
) -> dict[int, np.ndarray]:
    """The colours that make the twin look like the images, under a light as bright as theirs."""
    is_robot = np.append(renderer.is_true, np.zeros(len(renderer.twin.pieces), bool))
    found = defaultdict(list)
    for view in views:
        shapes = renderer.shapes(view, estimate, view.lens.pinhole).pixels[::2, ::2]
        is_inside = ndimage.minimum_filter(shapes, 3) == ndimage.maximum_filter(shapes, 3)
        is_inside &= view.lens.covered[::2, ::2]
        shapes = shapes[is_inside]
        images = [
            renderer.image(view, estimate, dict.fromkeys(geoms, np.full(3, g))) for g in _GREYS
        ]
        seen, dark, light = (image[::2, ::2][is_inside] / 255 for image in (view.image, *images))
        on_robot = is_robot[renderer.carriers[shapes]]
        least, usual, most = _gains(seen[on_robot], light[on_robot])
        for geom, until in geoms.items():
            own = shapes == geom
            if view.time > until or own.sum() < _FEWEST_PIXELS:
                continue
            # A geom's pixels are linear in its colour, with a highlight on top.
            shading = np.maximum((light[own] - dark[own]) / (_GREYS[1] - _GREYS[0]), 0.02)
            highlight = dark[own] - _GREYS[0] * shading
            colour = np.median((seen[own] / usual - highlight) / shading, axis=0).clip(0)
            former = renderer.colours[geom, :3]
            if hue_gap(colour, former) < _SAME_HUE:  # put all that it can down to the light
                colour *= np.clip(former.sum() / (colour.sum() + 1e-9), usual / most, usual / least)
            found[geom].append(colour / max(colour.max(), 1))
    return {geom: np.median(colours, axis=0) for geom, colours in found.items()}


def _gains(seen: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """How much brighter the robot is than its twin: at least, as a rule and at most.

    A robot of another colour than its model tells nothing of that.
    """
    bright = drawn.mean(1) > _DIMMEST
    if (
        bright.sum() < _FEWEST_PIXELS
        or hue_gap(seen[bright].sum(0), drawn[bright].sum(0)) > 2 * _SAME_HUE
    ):
        return np.array([0.5, 1, 2])
    gains = np.percentile(seen[bright].sum(1) / drawn[bright].sum(1), [5, 50, 95])
    return np.maximum(gains, 0.05)
