import json
import shutil

import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from processes import run_json
from urdfs import inertial, station_file, turntable

import robot_io
from robot_io import InputError
from robot_io.cli import command
from robot_io.sim2real.logs import bag_reading
from robot_io.sim2real.logs.delay import Signal, delay_behind_joints
from robot_io.sim2real.sysid.excitation import excite
from robot_io.station.resolve.load import load_station

BLIND = "extends: so101\ndevices: {wrist: null, wrist_ft: null, leader: null}\n"
HIDDEN = f"""{BLIND}dynamics:
  arm: {{of: servo, delay: 0.04, kp_scale: 1.6, damping: 1.1, armature: 0.045, friction: 0.12,
         load_friction: 0.15}}
  gripper: {{of: servo, delay: 0.02, kp_scale: 1.2, damping: 0.4, friction: 0.08, saturation: 0.3}}
"""


def robot_io_json(*arguments):
    words = [*map(str, arguments), "--json"]
    return json.loads(CliRunner().invoke(command, words, catch_exceptions=False).stdout)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """The folder of a simulated robot with hidden parameters, and what its fit found."""
    folder = tmp_path_factory.mktemp("so101")
    (folder / "hidden.yaml").write_text(HIDDEN)
    (folder / "nominal.yaml").write_text(BLIND)
    launch = (f"station:={folder}/hidden.yaml", "clock:=lockstep", "--seconds", 8)
    return folder, robot_io_json("identify", *launch, "--out", folder / "fit")


def test_hidden_parameters_are_found(fitted):
    arm, gripper = fitted[1]["devices"].values()
    assert (arm["delay"], gripper["delay"]) == pytest.approx((0.04, 0.02), abs=0.004)
    truth = {"kp_scale": 1.6, "damping": 1.1, "armature": 0.045, "load_friction": 0.15}
    for name, value in truth.items():
        found = arm["joints"]["elbow_flex"][name]
        assert abs(found["value"] - value) < found["uncertainty"] < value
    assert "saturation" not in arm["joints"]["elbow_flex"]  # it was never reached
    assert gripper["joints"]["gripper"]["saturation"]["value"] == pytest.approx(0.3, rel=0.3)
    # With no weight on it, nothing tells a heavy, strong joint from a light, weak one.
    assert not arm["joints"]["wrist_roll"]["armature"]["determined"]


def test_a_residual_with_nothing_to_learn_is_not_praised(fitted):
    assert fitted[1]["residual_helps"] is False
    page = (fitted[0] / "fit/report.html").read_text()
    assert "It is left out" in page and "hybrid" not in fitted[1]["files"]
    assert page.count("<svg") == 12


def test_the_overlay_closes_the_gap_on_another_motion(fitted, tmp_path):
    folder = fitted[0]
    with robot_io.start(folder / "hidden.yaml", clock="lockstep", record=tmp_path) as robot:
        robot.command("arm", position=[0.5, -0.3, 0, 0.8, -0.6])
        robot.command("gripper", position=1.2)
        robot.sleep(1)
    before, after, own = (
        robot_io_json("gap", tmp_path / "episode_000000", *station)["rms"]
        for station in (
            ["--station", folder / "nominal.yaml"],
            ["--station", folder / "fit/station.yaml"],
            [],
        )
    )
    assert own < 1e-6
    assert after < before / 20


def test_the_ranges_are_a_stations_imperfections(fitted):
    ranges = yaml.safe_load((fitted[0] / "fit/ranges.yaml").read_text())["devices"]["arm"]
    low, high = ranges["drive_scale"]["elbow_flex"]
    assert ranges["drive_scale"]["wrist_roll"][0] < low < 1 < high
    station = load_station(str(fitted[0] / "fit/randomised.yaml"))
    shortest = station.devices["arm"].dynamics.delay
    assert shortest < 0.04 < shortest + ranges["actuation_delay"][1]


def test_an_open_scale_does_not_open_what_the_data_fix(fitted):
    """A joint with no weight on it still shows how slow it is: its damping over its stiffness."""
    ranges = yaml.safe_load((fitted[0] / "fit/ranges.yaml").read_text())["devices"]["arm"]
    for joint in ("shoulder_pan", "wrist_roll"):
        found = fitted[1]["devices"]["arm"]["joints"][joint]
        dampings = found["damping"]["value"] * np.array(ranges["damping_scale"][joint])
        gains = found["kp_scale"]["value"] * np.array(ranges["kp_scale"][joint])
        gains *= 1 - found["load_friction"]["value"]  # which takes that share of the motor's effort
        quickest, slowest = dampings / gains[::-1]
        assert quickest < 1.1 / (1.6 * 0.85) < slowest < 1.5 * quickest


def test_a_csv_of_some_joints_is_replayed_and_fitted(fitted, write, tmp_path):
    track = bag_reading.read_episode(fitted[0] / "fit/bags/episode_000000").tracks["gripper"]
    rows = np.column_stack([track.times, track.in_force(track.times)[:, 0], track.position])
    lines = [";".join(f"{value:.6f}" for value in row).replace(".", ",") for row in rows]
    file = write("log.csv", "\n".join(["Time;action.gripper;Gripper.pos", *lines]))
    station = ("--station", fitted[0] / "nominal.yaml")
    result = robot_io_json("identify", file, *station, "--no-residual", "--out", tmp_path / "fit")
    assert result["devices"]["gripper"]["delay"] == pytest.approx(0.02, abs=0.006)
    gap = robot_io_json("gap", file, "--station", tmp_path / "fit/station.yaml")
    assert list(gap["joints"]) == ["gripper"]
    assert gap["rms"] < result["held_out"]["rms"]["model"] / 5
    with pytest.raises(InputError, match="--station"):
        robot_io_json("identify", file, "--out", tmp_path / "other")


def test_a_grasp_is_left_out_and_a_worse_refit_is_not_taken(fitted, write, tmp_path):
    track = bag_reading.read_episode(fitted[0] / "fit/bags/episode_000000").tracks["gripper"]

    def log(name, position):
        rows = np.column_stack([track.times, track.in_force(track.times)[:, 0], position])
        lines = (",".join(map(str, row)) for row in rows.tolist())
        return write(name, "\n".join(["t,gripper_goal,gripper", *lines]))

    clean = log("clean.csv", track.position)
    options = ("--holdout", clean, "--no-residual", "--out", tmp_path / "fit")
    grasp = log("grasp.csv", track.position + 0.4 * (abs(track.times - 2.2) < 0.5)[:, None])
    first = robot_io_json("identify", grasp, "--station", fitted[0] / "nominal.yaml", *options)
    assert first["held_out"]["rms"]["fit"] < first["held_out"]["rms"]["model"] / 5
    overlay = (tmp_path / "fit/dynamics.yaml").read_text()
    late = log("late.csv", np.roll(track.position, 20))
    later = log("later.csv", np.roll(track.position, 22))
    assert robot_io_json("identify", late, later, *options)["kept_last_fit"]
    assert (tmp_path / "fit/dynamics.yaml").read_text() == overlay


@pytest.fixture
def on_hardware(write, tmp_path):
    """Launch arguments. The driver moves nothing, but the launch takes it for real."""
    drivers = "{arm: {hardware: &none {driver: synthetic}}, gripper: {hardware: *none}}"
    write("blind.yaml", BLIND)
    station = write("real.yaml", f"extends: blind.yaml\ndevices: {drivers}")
    return f"station:={station}", "backend:=hardware", "--yes", "--seconds", 6


@pytest.mark.long
@pytest.mark.realtime
def test_a_real_robot_is_not_moved_to_add_to_a_rehearsals_fit(fitted, on_hardware, tmp_path):
    out = shutil.copytree(fitted[0] / "fit", tmp_path / "fit")
    with pytest.raises(InputError, match="episode_000000 is simulated or emulated"):
        robot_io_json("identify", *on_hardware, "--out", out)
    assert len(list(out.glob("bags/episode_*"))) == 1


@pytest.mark.long
@pytest.mark.realtime
def test_a_real_robots_bag_is_not_fitted_with_a_rehearsals(fitted, on_hardware, tmp_path):
    with pytest.raises(InputError, match="is simulated or emulated"):
        robot_io_json("identify", *on_hardware, fitted[0] / "fit/bags", "--out", tmp_path / "real")
    assert not list(tmp_path.glob("real/bags/episode_*"))
    partly = "backend:=hardware,gripper:sim"
    words = [partly if word == "backend:=hardware" else word for word in on_hardware]
    robot_io_json("identify", *words, "--no-residual", "--out", tmp_path / "real")
    bags = (tmp_path / "real/bags", fitted[0] / "fit/bags")
    with pytest.raises(InputError, match="is simulated or emulated"):
        robot_io_json("identify", *bags, "--out", tmp_path / "both")


def test_a_pendulum_is_refused_with_an_excitation(tmp_path):
    with pytest.raises(InputError, match="--pendulum"):
        robot_io_json("identify", "station:=so101", "--pendulum", 1, 1, "--out", tmp_path)


def test_the_real_xl330_is_fitted_and_then_refined(data, tmp_path):
    logs = sorted((data / "sysid_bam/xl330").glob("*.json"))
    out = ("--out", tmp_path / "fit")
    copies = [shutil.copy(log, tmp_path) for log in logs[:4]]
    first = robot_io_json("identify", *copies, "--no-residual", *out)
    for copy in copies:  # the folder keeps what it needs
        (tmp_path / copy).unlink()
    result = robot_io_json("identify", *logs, *out)
    parts = [recording["held_out"] for recording in result["recordings"]]
    assert parts[:4] == [recording["held_out"] for recording in first["recordings"]]
    assert (len(parts), parts.count("all")) == (12, 3)
    rms = result["held_out"]["rms"]
    assert rms["fit"] < min(rms["pure_delay"] / 2, rms["last_fit"])
    assert result["residual_helps"] == (rms["hybrid"] < 0.95 * rms["fit"])
    # The stations that it wrote are the ones that it judged.
    judged = next(r for r in reversed(result["recordings"]) if r["held_out"] == "all")
    assert ("hybrid" in result["files"]) == result["residual_helps"]
    for model, station in [("fit", "station"), ("hybrid", "hybrid")][
        : 1 + result["residual_helps"]
    ]:
        gap = robot_io_json("gap", judged["path"], "--station", result["files"][station])
        assert gap["rms"] == pytest.approx(judged["rms"][model])


def test_a_log_with_another_weight_and_voltage_is_predicted(data, tmp_path, write):
    """Doubling the gain register and halving the voltage leaves the stiffness as it was."""
    logs = sorted((data / "sysid_bam/xl330").glob("*.json"))
    station = robot_io_json("identify", logs[2], "--no-residual", "--out", tmp_path)["files"]
    log = json.loads(logs[1].read_text())

    def mean_error(**changes):
        file = write("changed.json", json.dumps(log | changes))
        gap = robot_io_json("gap", file, "--station", station["station"])
        return gap["joints"]["shaft"]["position"]["mean"]

    assert mean_error(kp=200, vin=3.7) == pytest.approx(mean_error(), abs=0.01)
    assert mean_error(mass=0.2) > mean_error() + 0.1


@pytest.mark.parametrize(
    "text, problem",
    [
        ("[1]", "a BAM log has"),
        ('{"entries": [], "mass": 1, "length": 1}', "`kp` is missing"),
        ('{"entries": [{"timestamp": null}], "mass": 1, "length": 1, "kp": 1}', r"entries\[0\]"),
        ('{"entries": [], "mass": 1, "length": 1, "kp": 1}', "0 samples"),
        ("[" * 100_000, "nested"),
    ],
    ids=range(5),
)
def test_a_bad_log_is_explained_and_nothing_is_written(write, tmp_path, text, problem):
    with pytest.raises(InputError, match=problem):
        robot_io_json("identify", write("log.json", text), "--out", tmp_path / "fit")
    assert not (tmp_path / "fit").exists()


def test_a_users_own_station_is_not_overwritten(write, tmp_path):
    write("station.yaml", BLIND)
    with pytest.raises(InputError, match="is no fit"):
        robot_io_json("identify", "station:=so101", "--out", tmp_path)


@pytest.mark.parametrize(
    "dynamics, problem",
    [
        ("{amr: {delay: 0.1}}", 'Did you mean "arm"'),
        ("{arm: {damping: {elbow: 1}}}", "elbow_flex"),
        ("{arm: {load_friction: 1}}", "below 1"),
        ("{arm: {residual: a.yaml}}", "no residual for 5 joints"),
        ("missing.yaml", "no file"),
    ],
)
def test_a_bad_overlay_is_explained(write, dynamics, problem):
    with pytest.raises(InputError, match=f"a.yaml:3: dynamics.*{problem}"):
        load_station(str(write("a.yaml", f"{BLIND}dynamics: {dynamics}")))


@pytest.fixture(scope="module")
def with_sensors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sensors")
    (station := folder / "a.yaml").write_text(
        "extends: so101\ndevices:\n  wrist: {size: [64, 48], rate: 30}  # small\n"
        "  wrist_ft: {payload: model}\n  imu: {kind: imu, mount: {link: gripper_link}}\n"
    )
    loaded = load_station(str(station))
    with robot_io.start(station, clock="lockstep", record=folder) as robot:
        bag = excite(robot, loaded.model(), loaded.actuated, 8, 0.4, 0, lambda text: None)
    return station, bag


def test_the_gap_of_each_sensor(with_sensors, write, tmp_path):
    station, bag = with_sensors
    other = write("b.yaml", f"extends: {station}\ndynamics: {{arm: {{delay: 0.2}}}}")
    same = robot_io_json("gap", bag, "--html", tmp_path / "gap.html")["sensors"]
    late = robot_io_json("gap", bag, "--station", other)["sensors"]
    for sensor, field in (
        ("wrist_ft", "force"),
        ("imu", "orientation"),
        ("imu", "angular_velocity"),
    ):
        assert same[sensor][field]["rms"] < late[sensor][field]["rms"] / 100
    assert same["wrist"]["picture"]["rms"] < late["wrist"]["picture"]["rms"]
    assert "image/png" in (tmp_path / "gap.html").read_text()


def test_a_camera_that_watches_something_else_cant_be_told(with_sensors):
    recording = bag_reading.read_episode(with_sensors[1], images=True)
    arm = recording.tracks["arm"]
    (times, blurs) = recording.sensors["wrist"]["blur"]
    flicker = np.random.default_rng(0).normal(size=blurs.shape)
    for values in (blurs[::-1], flicker, flicker.cumsum(axis=0)):
        joints = [arm.measured(joint) for joint in range(5)]
        assert delay_behind_joints(Signal(times, values), joints, 1).delay is None


def test_a_camera_that_stamps_late_is_found_and_written(with_sensors, write, monkeypatch):
    station, bag = with_sensors
    add = bag_reading._Camera.add

    def add_late(camera, image):
        image.stamp += 70_000_000
        add(camera, image)

    monkeypatch.setattr(bag_reading._Camera, "add", add_late)
    result = robot_io_json("latency", bag, "--write", copy := write("a.yaml", station.read_text()))
    delays = {pair["to"]: pair["delay"] for pair in result["pairs"]}
    assert (delays["wrist"], delays["imu"]) == pytest.approx((0.07, 0), abs=0.01)
    assert load_station(str(copy)).devices["wrist"].latency == round(delays["wrist"], 3)
    assert "}  # small\n" in copy.read_text()


@pytest.mark.long
@pytest.mark.realtime
def test_an_emulated_so101_with_hidden_parameters(write, tmp_path):
    def identify(name, text):
        launch = (f"station:={write(f'{name}.yaml', text)}", "backend:=emulated", "--device", "arm")
        return run_json(
            "identify", *launch, "--seconds", 9, "--no-residual", "--out", tmp_path / name
        )

    result = identify("hidden", HIDDEN)
    # The bus, and each servo's own profile, take time too.
    own = identify("prompt", HIDDEN.replace("delay: 0.04", "delay: 0"))["devices"]["arm"]["delay"]
    print(result["devices"]["arm"]["delay"], own, result["held_out"]["rms"])
    assert result["devices"]["arm"]["delay"] - own == pytest.approx(0.04, abs=0.01)
    assert result["held_out"]["rms"]["fit"] < result["held_out"]["rms"]["model"] / 5


@pytest.mark.parametrize("is_compensated", [True, False])
def test_a_fit_tells_whether_the_controller_carries_the_weight(write, tmp_path, is_compensated):
    nominal = station_file(write, turntable(inertial(2, "0.3 0 0"), axis="0 1 0", effort=20))
    truth = {"delay": 0.04, "damping": 0.5, "gravity_compensation": is_compensated}
    real = write("real.yaml", yaml.dump({"extends": str(nominal), "dynamics": {"arm": truth}}))
    launch = (f"station:={real}", "clock:=lockstep", "--seconds", 6)
    robot_io_json("identify", *launch, "--no-residual", "--out", tmp_path / "fit")
    found = load_station(str(tmp_path / "fit/station.yaml")).devices["arm"].dynamics
    assert found.gravity_compensation == is_compensated
    assert found.delay == pytest.approx(0.04, abs=0.006)
