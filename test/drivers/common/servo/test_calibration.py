"""Calibration files, and the options of servo stations, with no emulator."""

import json
import math

import pytest
from processes import run, run_json
from servo_benches import TICK

from robot_io import InputError
from robot_io.bringup.scan.servo_buses import bus_of
from robot_io.station.resolve.load import load_station
from robot_io_drivers.common.servo.calibration import read_calibration


def station(write, robot, device, file, more=""):
    hardware = f"{{port: /nowhere, calibration: {file}}}"
    return str(
        write(
            "s.yaml", f"extends: {robot}\n{more}\ndevices: {{{device}: {{hardware: {hardware}}}}}"
        )
    )


def joints(write, data, robot, device, file):
    path = station(write, robot, device, data / f"lerobot_calibration/{file}.json")
    return {joint.name: joint for joint in bus_of(path, device).joints(calibrated=True)}


def test_new_files_have_zero_at_mid_range(write, data):
    arm = joints(write, data, "so101", "arm", "new/so_follower_a")
    assert arm["shoulder_pan"].position(2107) == 0
    assert math.degrees(arm["shoulder_pan"].position(3461)) == pytest.approx(119.0, abs=0.01)
    assert arm["gripper"].position(1727) == pytest.approx(-0.174533)
    leader = joints(write, data, "so101", "leader", "new/so_leader_a")["gripper"]
    assert [leader.position(t) for t in (1409, 2679)] == pytest.approx([-0.174533, 1.74533])
    omx = joints(write, data, "koch", "arm", "new/omx_follower_dynamixel")
    assert [(joint.id, joint.scale) for joint in omx.values()] == [(i, TICK) for i in range(11, 17)]


def test_old_files_are_moved_to_the_models_zero(write, data):
    pan = joints(write, data, "koch", "arm", "old/koch_follower")["shoulder_pan"]
    assert math.degrees(pan.position(2033)) == pytest.approx(-1.32, abs=0.01)  # the model's sign
    arm = joints(write, data, "so101", "arm", "old/so100_follower")
    stretched = [arm["shoulder_lift"].position(3077), arm["elbow_flex"].position(1035)]
    assert stretched == pytest.approx([1.5708, -1.5708])
    assert all(joint.scale == TICK for joint in arm.values()), "as with a new file of this arm"
    aloha = joints(write, data, "aloha", "left", "old/aloha_left_follower")
    assert [joint.id for joint in aloha.values()] == [1, 2, 4, 6, 7, 8, 9]
    assert aloha["left_shoulder"].position(3072) == pytest.approx(math.pi / 2)
    assert [aloha["left_gripper"].position(t) for t in (2499, 3144)] == pytest.approx([0, 0.036])


@pytest.mark.parametrize("file", ["old/so100_follower", "new/so_follower_a"])
def test_sign_reverses_a_joint_in_either_format(write, data, file):
    keys = f"{data}/lerobot_calibration/{file}.json, servos: {{wrist_roll: {{sign: -1}}}}"
    roll = bus_of(station(write, "so101", "arm", keys), "arm").joints(calibrated=True)[4]
    assert roll.scale == -TICK


def test_check_shows_the_tighter_of_calibration_and_model(write, data):
    file = data / "lerobot_calibration/new/so101_follower_b.json"
    path = station(write, "so101", "arm", file, f"model: {data}/urdf_so101/so101_new_calib.urdf")
    found = run_json("check", path)["devices"]["arm"]["joints"]
    assert found["wrist_roll"]["position"] == pytest.approx([-2.74385, 2.84121])
    assert found["wrist_roll"]["sources"]["upper"].startswith("so101_new_calib.urdf")
    write(
        "narrow.json",
        json.dumps(json.loads(file.read_text()) | {"elbow_flex": motor(3, 1536, 2560)}),
    )
    narrow = load_station(station(write, "so101", "arm", "narrow.json"))
    assert narrow.devices["arm"].limits.upper[2] == pytest.approx(math.pi / 4)
    assert narrow.limit_sources["elbow_flex"]["upper"] == "narrow.json"


def motor(number, low, high):
    return {"id": number, "drive_mode": 0, "homing_offset": 0, "range_min": low, "range_max": high}


def test_check_rejects_the_interim_format(write, data):
    file = data / "lerobot_calibration/odd/so100_interim_format_zero_range.json"
    result = run("check", station(write, "so101", "arm", file))
    assert result.returncode == 2 and "interim format" in result.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "not a LeRobot calibration"),
        ('{"a": 1, "a": 2}', '"a" is there twice'),
        ('{"motor_names": ["a"]}', "homing_offset must be a list"),
        (json.dumps({"shoulder_pan": motor(1, 5, 5)}), "shoulder_pan has no range"),
        (json.dumps({"shoulder_pan": motor(300, 1, 5)}), "shoulder_pan.id"),
        (json.dumps({"shoulder_pam": motor(1, 1, 5)}), 'Did you mean "shoulder_pam"'),
        (" " * 2**21, "larger than the limit"),
    ],
    ids=range(9),
)
def test_a_bad_calibration_is_named(write, text, said):
    write("c.json", text)
    with pytest.raises(InputError, match=said):
        load_station(station(write, "so101", "arm", "c.json"), {"": "emulated"})


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("servos: {elbow: {sign: -1}}", 'Did you mean "elbow_flex"'),
        ("servos: {elbow_flex: {id: 1}}", "both have ID 1"),
        ("servos: {elbow_flex: {sing: -1}}", 'Did you mean "sign"'),
        ("baud: 12345", "know only 38400"),
        ("calibration: nothing.json", "there is no file"),
        ("units: degrees", "unknown key"),  # no edge takes other units than SI
    ],
)
def test_bad_options_are_named(write, keys, said):
    path = write("s.yaml", f"extends: so101\ndevices: {{leader: {{hardware: {{{keys}}}}}}}")
    with pytest.raises(InputError, match=said):
        load_station(str(path), {"": "emulated"})


def test_a_simulated_station_may_swap_the_robot_under_inherited_hardware(write):
    write(
        "m.xml",
        '<mujoco><worldbody><body><joint name="j"/><geom size="1"/></body></worldbody></mujoco>',
    )
    gone = "gripper: null, wrist: null, wrist_ft: null, leader: null"
    arm = "arm: {kind: legs, joints: [j], tool: null, limits: null}"
    path = write("s.yaml", f"extends: so101\nmodel: m.xml\nhome: null\ndevices: {{{arm}, {gone}}}")
    assert load_station(str(path)).devices["arm"].joints == ("j",)


@pytest.mark.parametrize("keys", ["arm: {hardware: {speed: 3}}", "wrist_ft: {hardware: arm}"])
def test_keys_that_do_not_fit_an_inherited_driver_are_only_noted_in_the_simulator(write, keys):
    path = str(write("s.yaml", f"extends: so101\ndevices: {{{keys}}}"))
    assert "can only be simulated" in load_station(path).notes[0]
    with pytest.raises(InputError):
        load_station(path, {"": "emulated"})


@pytest.mark.parametrize("button", ["estop", "deadman"])
def test_a_real_arm_does_not_run_without_the_pedal_that_guards_it(write, button):
    wire = "{driver: pedal, port: /nowhere}"
    pedal = f"{{kind: input, drives: arm, buttons: {{{button}: 0}}, hardware: {wire}}}"
    devices = f"{{arm: {{hardware: {{port: /nowhere}}}}, foot: {pedal}}}"
    path = str(write("s.yaml", f"extends: so101\ndevices: {devices}"))
    assert "foot" not in load_station(path).devices
    with pytest.raises(InputError, match="foot:hardware"):
        load_station(path, {"": "sim", "arm": "hardware"})


def test_a_rehearsal_is_never_told_the_real_port(write):
    path = write("s.yaml", "extends: so101\ndevices: {arm: {hardware: {port: /dev/real}}}")
    assert "/dev/real" not in str(load_station(str(path), {"": "emulated"}).connections)


def test_a_misspelt_zero_is_refused(write):
    motor = {"id": 1, "drive_mode": 0, "homing_offset": 0, "range_min": 10, "range_max": 4000}
    with pytest.raises(InputError, match=r'wrist.zreo: unknown key. Did you mean "zero"'):
        read_calibration(write("a.json", json.dumps({"wrist": motor | {"zreo": 100}})))
