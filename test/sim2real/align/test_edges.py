"""The edges of images and of renders, against geometry that is known."""

import contextlib

import numpy as np
import pytest
from align_scenes import write_station
from scipy.special import erf

from robot_io.errors import InputError
from robot_io.hal.samples import CameraInfo
from robot_io.sim2real.align.image_edges import ImageEdges
from robot_io.sim2real.align.lens import Lens
from robot_io.sim2real.align.outline import outline_of
from robot_io.sim2real.align.posed import PosedTwin
from robot_io.sim2real.align.renderer import Renderer
from robot_io.sim2real.align.views import View
from robot_io.station.resolve.load import load_station

ROWS, COLUMNS = np.indices((120, 160))


def step(distance, first, second):
    share = (1 + erf(distance))[..., None] / 2
    return np.multiply(first, 1 - share) + np.multiply(second, share)


def lens_with(distortion, model="plumb_bob"):
    intrinsics = np.array([150, 145, 83, 57.0])
    info = CameraInfo(
        stamp=0,
        width=160,
        height=120,
        intrinsics=intrinsics,
        distortion=np.array(distortion),
        distortion_model=model,
    )
    return Lens((160, 120), info, 1)


@pytest.mark.parametrize("colours", [(30, 200), (90, 70), ((200, 80, 80), (80, 141, 80))])
def test_an_edge_is_in_the_same_place_in_any_light(colours):
    normal = np.array([0.8, 0.6])
    image = step(COLUMNS * normal[0] + ROWS * normal[1] - 100.3, *colours)
    image = image + np.random.default_rng(0).normal(0, 3, (120, 160, 3))
    edges = ImageEdges(image.round().astype(np.uint8), np.ones((120, 160), bool))
    beside = 99 * normal + np.outer(np.linspace(-40, 30, 50), [-0.6, 0.8])
    assert np.nanmean(edges.offsets(beside, np.tile(normal, (50, 1)), 3)) == pytest.approx(
        1.3, abs=0.1
    )
    assert np.isnan(edges.offsets(beside, np.tile([-0.6, 0.8], (50, 1)), 3)).all()


def test_a_line_that_the_lens_has_bent_and_shifted_is_straight_again():
    pytest.importorskip("cv2")
    seen = np.array([(COLUMNS - 83) / 150, (ROWS - 57) / 145])
    rays = seen
    for _ in range(20):
        rays = seen / (1 - 0.2 * (rays**2).sum(0))
    lens = lens_with([-0.2, 0, 0, 0, 0])
    image = step((rays[0] - 0.4) * 150, [50] * 3, [200] * 3).astype(np.uint8)
    columns = ImageEdges(lens.colour(image), lens.covered).pixels[:-1, 0]
    assert len(columns) > 100
    assert columns == pytest.approx(79.5 + 0.4 * lens.pinhole.focal, abs=0.2)
    with pytest.raises(InputError, match='"ftheta" is not supported'):
        lens_with([1.0], "ftheta")


def test_a_rendered_outline_is_neither_fat_nor_thin(tmp_path):
    mount = {"xyz": [0.22, 0, 0.23], "rpy": [0, np.pi / 2, 0.3]}
    station = load_station(str(write_station(tmp_path / "a.yaml", {"top": {"mount": mount}})))
    twin = PosedTwin(station, ("shoulder_pan",))
    lens = Lens((320, 240), None, 1.0)
    view = View("top", 0, lens, np.zeros(0), None, {"shoulder_pan": 1.5}, {"shoulder_pan": 0})
    with contextlib.closing(Renderer(twin, {})) as renderer:
        wanted = np.arange(len(renderer.carriers)) == twin.model.geom("cube").id
        render = renderer.shapes(view, {}, lens.pinhole)
        outline = outline_of(render, lens.pinhole, renderer.colours, wanted, 500)
    camera = twin.pose(view, {})
    from_cube = outline.points @ camera[:3, :3].T + camera[:3, 3] - [0.22, 0, 0]
    pixel = 0.2 / lens.pinhole.focal
    assert len(from_cube) > 80
    assert from_cube[:, 2] == pytest.approx(0.03, abs=1e-4)
    assert np.abs(from_cube[:, :2]).max(1).mean() == pytest.approx(0.015, abs=0.1 * pixel)
    away = outline.points[:, :2] * outline.normals * outline.outward[:, None]
    assert (away.sum(1) > 0).all()
