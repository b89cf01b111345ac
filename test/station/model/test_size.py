"""Whatever a user's file can blow up is refused past a stated limit, before the slow work."""

import json

import pytest

from robot_io import InputError
from robot_io.station.resolve.load import load_station


def urdf(links, joint="fixed", inside=""):
    parts = [f'<link name="l{n}"/>' for n in range(links)]
    parts += [
        f'<joint name="j{n}" type="{joint}"><parent link="l{n - 1}"/><child link="l{n}"/></joint>'
        for n in range(1, links)
    ]
    return f'<robot name="r">{"".join(parts)}{inside}</robot>'


def mjcf(inside):
    return f"<mujoco><worldbody>{inside}</worldbody></mujoco>"


REPLICATE = '<replicate count="1000">{}</replicate>'
MODELS = {
    "links": (urdf(3000), "1000 links"),
    "joints": (urdf(900, "continuous"), "500 moving joints"),
    "nested URDF": (urdf(2, inside="<a>" * 5000 + "</a>" * 5000), "200 levels"),
    "nested MJCF": (mjcf("<body>" * 900 + "</body>" * 900), "200 levels"),
    "shapes": (mjcf('<geom size="1"/>' * 10_001), "10000 shapes"),
    "copies": (mjcf(REPLICATE.format(REPLICATE.format("<site/>"))), "100000 elements"),
    "cloth": (mjcf('<flexcomp name="a" count="999 999 9"/>'), "100000 elements"),
    "itself": ('<mujoco><asset><model name="a" file="m.xml"/></asset></mujoco>', "200 levels"),
}


@pytest.mark.parametrize("key", ["model", "scene"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_past_a_limit_is_refused(write, name, key):
    text, limit = MODELS[name]
    write("m.xml", text)
    with pytest.raises(InputError, match=f"m.xml: .* the limit of {limit}"):
        load_station(str(write("a.yaml", f"{key}: m.xml\ndevices: {{level: {{kind: imu}}}}")))


@pytest.mark.parametrize(
    "collisions",
    [
        {"keep_out": {f"k{n}": {"sphere": 0.01} for n in range(257)}},
        {"allow": [["table", "cube"]] * 2001},
    ],
    ids=["keep_out", "allow"],
)
def test_too_many_collision_entries_are_refused(write, collisions):
    path = write("a.yaml", json.dumps({"extends": "so101", "collisions": collisions}))
    with pytest.raises(InputError, match="past the limit of 2"):
        load_station(str(path))


def test_too_long_a_chain_of_stations_is_refused(write):
    for n in range(30):
        path = write(f"{n}.yaml", f"extends: {n - 1}.yaml" if n else "extends: so101")
    with pytest.raises(InputError, match="past the limit of 20 files"):
        load_station(str(path))
