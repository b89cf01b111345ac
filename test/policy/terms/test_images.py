import numpy as np
import pytest
from onnx import helper
from openpi_client.image_tools import resize_with_pad
from PIL import Image as Pillow
from policies import save_constant, save_network
from turntable import run, seen
from world import world

import robot_io
from robot_io import InputError
from robot_io.hal import Depth, Image
from robot_io.policy.policy import Policy
from robot_io.policy.term import Observation
from robot_io.station.resolve.load import load_station

EYE = {"kind": "camera", "size": [64, 48], "depth": True}
IMAGE, DEPTH = ({"term": name, "device": "eye"} for name in ("image", "depth"))
PIXELS = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
METRES = np.where(PIXELS[..., 0] > 200, np.nan, PIXELS[..., 1] / 100).astype(np.float32)
FLOATS = PIXELS.transpose(2, 0, 1) / 255
RESIZED = np.asarray(Pillow.fromarray(PIXELS).resize((32, 24), Pillow.Resampling.BILINEAR))


@pytest.fixture
def tensor(manifest, net, turntable):
    def tensor(terms, form, **keys):
        save_constant(net, [[0]], {"obs": form})
        policy = Policy(manifest(terms, **keys), load_station(str(turntable(eye=EYE))))
        samples = {"eye": Image(stamp=1, image=PIXELS), "eye/depth": Depth(stamp=1, depth=METRES)}
        return policy.inputs["obs"].read([Observation(samples)])

    return tensor


@pytest.mark.parametrize(
    ("terms", "form", "expected"),
    [
        (IMAGE, [1, 3, 48, 64], FLOATS),
        (IMAGE, ["batch", 3, "height", "width"], FLOATS),
        (IMAGE, ([1, 24, 32, 3], "uint8"), RESIZED),
        (IMAGE | {"channels": "bgr", "type": "uint8"}, [1, 48, 64, 3], PIXELS[..., ::-1]),
        (IMAGE | {"crop": [8, 4, 20, 10]}, [1, 3, 10, 20], FLOATS[:, 4:14, 8:28]),
        (IMAGE | {"fit": "crop"}, ([1, 24, 24, 3], "uint8"), RESIZED[:, 4:28]),
        (IMAGE | {"fit": "pad"}, ([1, 35, 35, 3], "uint8"), resize_with_pad(PIXELS, 35, 35)),
        (IMAGE | {"history": 2}, [1, 2, 3, 48, 64], np.array([FLOATS, FLOATS])),
        (IMAGE | {"history": 2}, [1, 6, 48, 64], np.vstack([FLOATS, FLOATS])),
        (DEPTH | {"unknown": 5, "clip": [0, 2]}, [1, 48, 64], np.fmin(METRES, 2)),
        ([IMAGE, DEPTH], [1, 48, 64, 4], np.dstack([PIXELS / 255, np.nan_to_num(METRES)])),
    ],
)
def test_size_layout_and_type_follow_the_model(tensor, terms, form, expected):
    values = tensor(terms, form)
    assert values.dtype == (form[1] if isinstance(form, tuple) else "float32")
    np.testing.assert_allclose(values, expected[None], atol=1e-6)


def test_normalisation_is_by_channel(tensor):
    mean, std = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    statistics = {"obs": {"mean": mean.tolist(), "std": std.tolist()}}
    values = tensor(IMAGE, [1, 3, 48, 64], normalize=statistics)
    np.testing.assert_allclose(values[0].transpose(1, 2, 0), (PIXELS / 255 - mean) / std, atol=1e-5)


@pytest.mark.parametrize(
    ("term", "form", "expected"),
    [
        (IMAGE | {"crop": [60, 0, 10, 10]}, [1, 3, 8, 8], "within 64x48"),
        (IMAGE | {"size": [24, 32]}, [1, 3, 24, 32], "Check `size` and `layout`"),
        (IMAGE | {"layout": "hwc"}, [1, 3, 24, 32], "the model takes"),
        (IMAGE | {"type": "float32"}, ([1, 8, 8, 3], "uint8"), "another type"),
    ],
)
def test_an_image_that_does_not_fit(tensor, term, form, expected):
    with pytest.raises(InputError, match=expected):
        tensor(term, form)


def test_a_raw_recording_gives_the_tensors_that_the_live_camera_gave(
    manifest, net, turntable, write, tmp_path, report
):
    nodes = [
        helper.make_node("Flatten", ["obs"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["action"]),
    ]
    weights = np.random.default_rng(0).normal(0, 0.05, (4 * 16 * 16, 1)).astype(np.float32)
    save_network(net, nodes, {"weights": weights}, {"obs": [1, 4, 16, 16]}, {"action": 1})
    station = write("raw.yaml", f"extends: {turntable(eye=EYE)}\nrecording: {{cameras: raw}}")
    path = manifest([IMAGE | {"fit": "pad"}, DEPTH], rate=30)
    live = []
    with run(station, path, record=tmp_path / "r") as robot:
        for step in range(15):
            world(robot)[1].mocap_pos[0, 1] = 0.03 * step
            robot.sleep(1 / 30)
            live.append(seen(robot))
    entry = Policy(path, load_station(str(station))).inputs["obs"]
    frames = robot_io.read_frames(tmp_path / "r/episode_000000")
    again = [entry.read([Observation({"eye": f["eye"], "eye/depth": f["eye"]})]) for f in frames]
    assert len({tensor.tobytes() for tensor in live}) > 12
    assert {tensor.tobytes() for tensor in live} <= {tensor.tobytes() for tensor in again}
    verified = report("policy", "verify", tmp_path / "r")
    assert (verified["largest"], verified["notes"]) == (0, []) and verified["steps"] >= 15
