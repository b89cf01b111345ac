"""A bag becomes what a rollout takes."""

import runpy

import numpy as np
import pytest
from paths import ROOT

from robot_io import InputError
from robot_io.sim2real.logs.bag_reading import read_episode
from robot_io.twin import Twin

TRUE = {"model.geom.cube.friction.0": 0.3, "mass_scale.cube": 1.6}
DOOR_SERVO = '<position joint="door" kp="0.01" forcerange="-1 1"/>'


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    example = runpy.run_path(str(ROOT / "examples/twin/friction_and_mass.py"))
    return example["record"](str(tmp_path_factory.mktemp("bags")))


def test_what_was_sent_gives_the_same_motion(ram, bag):
    recording = ram.read(bag)
    motion = ram.rollout(recording.commands, parameters=TRUE)
    np.testing.assert_allclose(
        motion["ram.position"], recording.measured["ram.position"], atol=1e-9
    )
    assert np.ptp(motion["ram.position"]) > 0.05
    assert np.std(motion["cube.position"] - recording.measured["cube.position"]) < 0.0012


def test_a_command_that_was_sent_just_after_a_read_is_not_a_step_late(ram, bag, monkeypatch):
    """On a true clock, stamps jitter."""
    on_time = ram.read(bag)
    log = read_episode(bag)
    track = log.tracks["ram"]
    track.sent_times += np.random.default_rng(0).uniform(-0.001, 0.001, len(track.sent_times))
    monkeypatch.setattr("robot_io.twin.recording.read_episode", lambda path, station: log)
    np.testing.assert_equal(ram.read(bag).commands, on_time.commands)


def test_a_start_between_two_samples_is_interpolated(bag):
    part = Twin(ROOT / "examples/twin/ram.yaml", rate=500).read(bag, since=0.2539, until=0.3)
    for key in ("ram.position", "cube.position"):
        assert part.start[key][0] == pytest.approx(part.measured[key][0, 0], abs=1e-9)


def test_a_part_starts_where_the_tracker_saw_the_cube_but_on_the_table(ram, bag):
    motion = ram.rollout(ram.read(bag).commands, parameters=TRUE)
    part = ram.read(bag, since=0.3, until=0.4)
    assert len(part.measured["cube.position"]) == 11
    np.testing.assert_allclose(part.start["cube.position"], motion["cube.position"][30], atol=0.004)
    np.testing.assert_allclose(part.start["cube.velocity"], motion["cube.velocity"][30], atol=0.1)
    assert ram.read(bag).start["cube.position"][2] == pytest.approx(0.03, abs=2e-4)


def test_a_wrong_bag_or_span_is_named(ram, table, bag):
    with pytest.raises(InputError, match="no such device"):
        table.read(bag)
    with pytest.raises(InputError, match="with no step from 5"):
        ram.read(bag, since=5)
    with pytest.raises(InputError, match="since: "):
        ram.read(bag, since=None)
    with pytest.raises(InputError, match="missing"):
        ram.read(bag / "missing")


def test_a_tracker_that_the_bag_or_the_station_lacks_is_named(ram, bag, write, caplog):
    ram.read(bag)
    assert not caplog.text
    devices = "devices: {cube: null, marker: {kind: pose, mount: {link: cube}}}"
    renamed = Twin(write("a.yaml", f"extends: {ROOT}/examples/twin/ram.yaml\n{devices}"))
    assert list(renamed.read(bag).measured) == ["ram.position"]
    assert "has no positions of marker" in caplog.text
    assert "The station has no pose device cube" in caplog.text


def test_a_bag_without_one_of_the_actuated_devices_is_refused(bag, write):
    model = (ROOT / "examples/twin/ram.xml").read_text()
    door = '<body pos="0 1 1"><joint name="door" range="-9 9"/><geom size="0.01"/></body>'
    model = model.replace("</worldbody>", f"{door}</worldbody>")
    write("two.xml", model.replace("</actuator>", DOOR_SERVO + "</actuator>"))
    devices = "{ram: {kind: hand, joints: [ram]}, door: {kind: hand, joints: [door]}}"
    with pytest.raises(InputError, match="has no joint states of door"):
        Twin(write("two.yaml", f"model: two.xml\ndevices: {devices}")).read(bag)
