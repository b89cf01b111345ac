"""A driver's option that is for another kind of device is named as ignored."""

import pytest

from robot_io.hal.registry import driver_names, load_driver
from robot_io.station.resolve.load import load_station


@pytest.fixture
def notes(write):
    def notes(station, devices):
        path = write("a.yaml", f"extends: {station}\ndevices: {{{devices}}}")
        return [note for note in load_station(str(path)).notes if "is ignored" in note]

    return notes


@pytest.mark.parametrize(
    ("station", "device", "block", "option", "kind"),
    [
        ("fr3", "gripper", "connection: arm, collision_force: 10", "collision_force", "arm"),
        ("ur5e", "wrist_ft", "connection: arm, watchdog: 0.1", "watchdog", "arm"),
        ("xarm7", "gripper", "connection: arm, port: 600", "port", "arm"),
        ("piper", "gripper", "connection: arm, speed: 10", "speed", "arm"),
        ("yam", "gripper", "connection: arm, weightless: true", "weightless", "arm"),
        ("so101", "wrist", "driver: ros2, topic: /image, frame_id: a", "frame_id", "force_torque"),
    ],
)
def test_an_option_for_another_kind_is_named(notes, station, device, block, option, kind):
    (note,) = notes(station, f"{device}: {{hardware: {{{block}}}}}")
    assert note.startswith(f"a.yaml:2: devices.{device}.hardware.{option}: this is ignored")
    assert kind in note.partition("ignored")[2]


def test_a_gripper_takes_its_arms_options_only_if_it_has_none_of_its_own(notes):
    arm = "arm: {hardware: {force: 10}}"
    assert not notes("fr3", arm)
    (note,) = notes("fr3", arm + ", gripper: {hardware: {connection: arm, speed: 0.05}}")
    assert "devices.arm.hardware.force: this is ignored" in note


def test_drivers_name_only_options_and_kinds_that_they_have():
    for driver in map(load_driver, driver_names()):
        for option, kinds in driver.option_kinds.items():
            assert option in driver.Options.model_fields
            assert set(kinds) < set(driver.kinds)
