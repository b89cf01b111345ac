import json

import numpy as np
import pytest
from policies import save_constant, save_linear
from turntable import ANGLE, requests, run, seen

import robot_io

BOTH = [{"device": "arm"}, {"device": "gripper"}]


JOINTS = [{"term": "joint_position", **entry} for entry in BOTH]


@pytest.mark.parametrize("mode", ["mean_std", "min_max", "quantiles"])
def test_lerobots_units_and_statistics_work_in_both_directions(
    manifest, net, write, data, tmp_path, report, mode
):
    names = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
    motors = {
        name: {"id": n, "drive_mode": 0, "homing_offset": 0, "range_min": 700, "range_max": 3400}
        for n, name in enumerate(names, 1)
    }
    motors["gripper"] |= {"range_min": 2000, "range_max": 3200}
    write("follower.json", json.dumps(motors))
    devices = "{wrist: null, arm: {hardware: {calibration: follower.json}}}"
    text = f"extends: so101\nservo_model: stiff\ndevices: {devices}"
    station = write("mine.yaml", text)
    with robot_io.start(station, clock="lockstep", record=tmp_path / "r") as robot:
        for angle in (0.1, 0.2):
            robot.command("arm", position=np.array(robot.devices["arm"].home) + angle)
            robot.command("gripper", position=0.6 + angle)
            robot.sleep(0.3)
    report("export", "lerobot", tmp_path / "r", "--out", tmp_path / "d", "--units", "lerobot")
    stats = json.loads((tmp_path / "d/meta/stats.json").read_text())
    entry = {"file": "d/meta/stats.json", "mode": mode}
    normalize = {"obs": entry | {"feature": "observation.state"}, "action": entry}
    save_constant(net, [[1] * 6], {"obs": 6})
    with run(station, manifest(JOINTS, BOTH, units="lerobot", normalize=normalize)) as robot:
        asked = [requests(robot, name) for name in ("arm", "gripper")]
        robot.sleep(0.001)
        given = seen(robot)[0]
        target = np.concatenate([a.take()[0].position for a in asked])

    def in_lerobots(si):
        ticks = np.array(si) * 4096 / (2 * np.pi)
        return np.append(ticks[:5] * 360 / 4095, (si[5] + 0.174533) * 4096 / (2 * np.pi) / 12)

    def at_minus_and_plus_one(feature):
        s = {key: np.array(value) for key, value in stats[feature].items()}
        spread = s["mean"] - s["std"], s["mean"] + s["std"]
        return {"min_max": (s["min"], s["max"]), "quantiles": (s["q01"], s["q99"])}.get(
            mode, spread
        )

    low, high = at_minus_and_plus_one("observation.state")
    home = in_lerobots([0, -0.6, 0.4, 1.2, 0, 0.6])
    assert given == pytest.approx(2 * (home - low) / (high - low) - 1, abs=1e-4)
    assert in_lerobots(target) == pytest.approx(at_minus_and_plus_one("action")[1])


def test_percent_of_range(manifest, net, turntable):
    save_linear(net, [[0]], 50)
    with run(turntable(), manifest(ANGLE, units="lerobot_percent")) as robot:
        robot.sleep(1)
        assert robot.observe()["arm"].position == pytest.approx([np.radians(85)], abs=1e-3)
        assert seen(robot)[0] == pytest.approx([50], abs=0.1)
