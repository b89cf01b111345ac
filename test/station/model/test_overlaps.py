import pytest
from urdfs import box, inertial, joint, link, load, robot, said, station_file

import robot_io

# At zero, the tip lies 1 cm inside the palm, which is its grandparent.
THUMB = robot(
    link("palm", box("0.08 0.04 0.04", "0.06 -0.02 0")),
    link("knuckle", inertial(0.1)),
    link("tip", inertial(0.1), box("0.06 0.02 0.02", "0.03 0 0")),
    joint("swing", "palm", "knuckle", effort=1),
    joint("bend", "knuckle", "tip", "0.01 0 0", effort=1),
)


def rests_at(path, position):
    with robot_io.start(path, clock="lockstep") as running:
        running.command("thumb", position=position)
        running.sleep(2)
        return running.observe()["thumb"].position


@pytest.mark.parametrize("home", ["", "home: {swing: 1}"])
def test_links_that_overlap_at_rest_do_not_push_each_other_away(write, home):
    station = load(write, THUMB, home, "thumb: {kind: hand}")
    assert "through each other: palm with tip" in said(station)
    assert rests_at(station.files[0], 0) == pytest.approx([0, 0], abs=1e-3)


def test_the_collision_filter_still_keeps_them_apart_unless_they_are_allowed(write):
    keys = "home: {swing: 1}\n"
    assert rests_at(station_file(write, THUMB, keys, "thumb: {kind: arm}"), 0).sum() > 0.4
    keys += "collisions: {allow: [[tip, palm]]}"
    allowed = station_file(write, THUMB, keys, "thumb: {kind: arm}")
    assert rests_at(allowed, 0) == pytest.approx([0, 0], abs=1e-3)


def boom_over_table(gap):
    return robot(
        link("table", box("2 2 0.1", f"0 0 {-0.07 - gap}")),
        link("turret", inertial()),
        link("boom", inertial(1, "0.4 0 0"), box("0.1 0.04 0.04", "0.4 0 0")),
        joint("pan", "table", "turret"),
        joint("lift", "turret", "boom", axis="0 1 0"),
    )


@pytest.mark.parametrize(("gap", "passes"), [(0.1, False), (0.005, True)])
def test_allowed_links_stay_solid_to_each_other_unless_they_nest(write, gap, passes):
    keys = "collisions: {allow: [[boom, table]]}"
    station = load(write, boom_over_table(gap), keys, "thumb: {kind: arm}")
    assert ("through each other: boom with table" in said(station)) == passes
    lift = rests_at(station.files[0], [0, 0.28])[1]
    assert lift == pytest.approx(0.28 if passes else 0.23, abs=0.02)
