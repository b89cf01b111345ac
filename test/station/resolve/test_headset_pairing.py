"""What a station file may say of a webxr input."""

import json

import pytest

from robot_io import InputError
from robot_io.station.resolve.load import load_station

WEBXR = {"kind": "input", "drives": "hand", "hardware": {"driver": "webxr"}}


def load(folder, **inputs):
    file = folder / "station.yaml"
    file.write_text(json.dumps({"extends": "leap", "devices": inputs}))
    return load_station(str(file), {"": "sim", "vr": "hardware"})


def test_it_is_no_device_and_finds_the_fingertips(tmp_path):
    station = load(tmp_path, vr=WEBXR)
    assert list(station.devices) == ["hand"] and not station.on_hardware
    assert list(station.teleop.headsets["vr"].fingertips) == ["thumb", "index", "middle", "ring"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"drives": "hnad"}, 'Did you mean "hand"'),
        ({"buttons": {"next": 5}}, "B and Y always stop"),
        ({"buttons": {"next": 1}}, "it needs a pedal"),
        ({"speed": 1}, "does not have this key"),
        ({"hardware": {"driver": "webxr", "fingertips": {"thumb": "palm"}}}, "moves no site"),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, vr={**WEBXR, **keys})


def test_two_inputs_cannot_share_a_side_or_take_a_hands_clutch(tmp_path):
    with pytest.raises(InputError, match="the right hand too"):
        load(tmp_path, vr=WEBXR, other=WEBXR)
    left = {**WEBXR, "hardware": {"driver": "webxr", "side": "left"}}
    with pytest.raises(InputError, match="pinch of the other hand"):
        load(tmp_path, vr=WEBXR, other=left)
