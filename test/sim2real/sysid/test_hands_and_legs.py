"""Identification of PD devices: a small biped, and the LEAP hand."""

import contextlib
import itertools
import json
import runpy
import sys
from unittest import mock

import g1
import mujoco
import numpy as np
import pytest
from click.testing import CliRunner
from paths import ROOT

import robot_io
from robot_io import InputError, StationError
from robot_io.bringup.guide.robot_model import on_a_gantry
from robot_io.cli import command
from robot_io.conformance import Rig
from robot_io.sim.stand import hang
from robot_io.sim2real.logs import bag_reading
from robot_io.sim2real.logs.recordings import Track
from robot_io.sim2real.sysid.clearance import Clearance
from robot_io.sim2real.sysid.excitation import choose_devices, excite, require_no_stance, set_up
from robot_io.sim2real.sysid.excitation_plan import plan_excitation, posed
from robot_io.sim2real.sysid.fit_folder import FitFolder
from robot_io.station.resolve.load import load_station

LIMBS = """
<body pos="0 {y} -0.05">
  <joint name="{side}_hip" axis="1 0 0"/>
  <geom type="capsule" fromto="0 0 0 0 0 -0.3" size="0.03" mass="1.5"/>
  <body name="{side}_shin" pos="0 0 -0.3">
    <joint name="{side}_knee" axis="0 1 0" stiffness="{spring}" springref="0.5"/>
    <geom name="{side}_foot" type="box" pos="0 0 -0.2" size="0.15 0.03 0.02" mass="1"/>
  </body>
</body>
"""
ARM = """
<body pos="0 {y} 0.2">
  <joint name="{side}_shoulder" axis="0 1 0"/>
  <geom type="capsule" fromto="0 {y} 0 0 {y} -0.2" size="0.02" mass="0.7"/>
</body>
"""
ROPES = """
<tendon>
  <spatial stiffness="5000" damping="100" springlength="0 0.69">
    <site site="hook"/><site site="neck"/>
  </spatial>
</tendon>
"""
BIPED = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <default><joint range="-1.5 1.5" armature="0.01" frictionloss="0.1"/></default>
  <worldbody>
    <geom type="plane" size="2 2 0.1"/>
    <site name="hook" pos="0 0 1.9"/>
    <body name="pelvis" pos="0 0 {height}" euler="0 {pitch} 0">
      <freejoint/>
      <site name="imu" pos="0.05 0 -0.05" euler="0.3 0 1.2"/>
      <geom size="0.05" mass="4"/>
      {legs}
      <body pos="0 0 0.1">
        <joint name="waist" axis="1 0 0"/>
        <geom pos="0 0 0.1" size="0.05" mass="3"/>
        <site name="neck" pos="0 0 0.2"/>
        {arms}
      </body>
    </body>
  </worldbody>
  {ropes}
</mujoco>
"""
STATION = """
model: {name}.xml
devices:
  legs: {{kind: legs, rate: 100, gains: {{kp: 30, kd: 0.4}}, limits: {{effort: 40, velocity: 10}}}}
  imu: {{kind: imu, site: imu, rate: 100}}
"""


def biped(folder, name="biped", more="", ropes=False, spring=0, pitch=0):
    """It stands by itself, unless it has ropes."""

    def pair(part):
        sides = (("left", 0.09), ("right", -0.09))
        return "".join(part.format(side=side, y=y, spring=spring) for side, y in sides)

    parts = {"legs": pair(LIMBS), "arms": pair(ARM), "ropes": ROPES if ropes else ""}
    model = BIPED.format(height=0.89 if ropes else 0.57, pitch=pitch, **parts)
    (folder / f"{name}.xml").write_text(model)
    (folder / f"{name}.yaml").write_text(STATION.format(name=name) + more)
    return folder / f"{name}.yaml"


def robot_io_json(*arguments):
    words = [*map(str, arguments), "--json"]
    return json.loads(CliRunner().invoke(command, words, catch_exceptions=False).stdout)


def home_of(device):
    return dict(zip(device.joints, device.home, strict=True))


def test_dry_friction_on_a_stand_is_that_of_a_fixed_base(tmp_path):
    station = load_station(str(biped(tmp_path)))
    hung = station.model()
    hang(hung, station.actuated)
    text = (tmp_path / "biped.xml").read_text().replace("<freejoint/>", "")
    (tmp_path / "biped.xml").write_text(text.replace("0 0 0.57", "0 0 1"))
    motions = []
    for model in (hung, load_station(str(tmp_path / "biped.yaml")).model()):
        model.dof_frictionloss[-7:] = 1
        model.actuator_biasprm[:, 1:3] = -30, -0.4
        model.dof_armature[-7:] = 0.01
        mujoco.mj_setConst(model, mujoco.MjData(model))
        data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, data, 0)
        motions.append([])
        for step in range(400):
            data.ctrl = 2 * np.sin(step / 15 + np.arange(7))
            mujoco.mj_step(model, data)
            motions[-1].append(data.qpos[-7:].copy())
    assert np.ptp(motions[0], axis=0).min() > 0.01
    assert np.abs(np.subtract(*motions)).max() < 1e-4


def test_on_bringups_gantry_a_robot_neither_falls_nor_sags(tmp_path):
    model = on_a_gantry(load_station(str(biped(tmp_path, pitch=0.5)))).model()
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, 200)
    assert data.qpos[2] == pytest.approx(0.87)
    assert np.abs(data.qpos[7:]).max() < 1e-6


def test_legs_move_only_by_name(tmp_path):
    with pytest.raises(InputError, match="Legs must be named"):
        choose_devices(load_station(str(biped(tmp_path))), ())


@pytest.mark.parametrize("option", ["--station", "--holdout"])
def test_a_misspelt_file_is_refused_before_the_robot_moves(tmp_path, option):
    words = (f"station:={biped(tmp_path)}", "clock:=lockstep", "--device", "legs")
    with pytest.raises(InputError, match="there is no file"):
        robot_io_json("identify", *words, option, tmp_path / "absent", "--out", tmp_path / "fit")
    assert not (tmp_path / "fit/bags").exists()


def test_a_robot_on_its_feet_is_refused_before_it_is_shaken(tmp_path):
    station = load_station(str(biped(tmp_path)))
    with robot_io.start(station.files[0], clock="lockstep", record=tmp_path / "bags") as robot:
        with pytest.raises(StationError, match="does not hang free: left_shin"):
            excite(robot, station.model(), station.actuated, 6, 0.4, 0, print, lockstep=True)
        assert robot.status()["state"] == "active"  # damped, it would fall
    track = bag_reading.read_episode(tmp_path / "bags/episode_000000").tracks["legs"]
    assert np.abs(track.position).max() < 0.1
    assert np.abs(track.sent[-1, 0]).max() < 0.01
    with pytest.raises(InputError, match="that excitation was stopped"):
        robot_io_json("identify", tmp_path / "bags", "--out", tmp_path / "fit")


def test_the_legs_of_a_running_station_are_sent_nothing(tmp_path, monkeypatch):
    """They are straight, so their efforts are those of a robot that hangs."""
    with robot_io.start(biped(tmp_path), clock="lockstep", record=tmp_path / "bags") as robot:
        monkeypatch.setattr("robot_io.ipc.run_folder.RunFolder.find_one", lambda namespace: None)
        monkeypatch.setattr("robot_io.runtime.sessions.Attached", lambda run: robot._session)
        monkeypatch.setattr("robot_io.api.Robot", lambda session: contextlib.nullcontext(robot))
        monkeypatch.setattr(robot, "command", lambda *_, **__: pytest.fail("it was commanded"))
        with pytest.raises(InputError, match="may be standing on legs"):
            robot_io_json("identify", "--excite", "--device", "legs", "--out", tmp_path / "fit")
        assert robot.status()["state"] == "active"


def test_ropes_in_the_model_vouch_only_for_a_simulated_robot(tmp_path, monkeypatch):
    station = load_station(str(biped(tmp_path, ropes=True)))
    require_no_stance(station, station.actuated)
    monkeypatch.setattr(type(station), "on_hardware", True)
    with pytest.raises(InputError, match=r"may be standing.*Hang the robot"):
        require_no_stance(station, station.actuated)


@g1.needs_data
def test_bent_legs_that_bear_weight_are_sent_nothing(write):
    station = load_station(str(write("g1.yaml", g1.STATION)))
    with robot_io.start(station.files[0], clock="lockstep") as robot:
        robot.command("legs", position=station.devices["legs"].home)
        robot.sleep(0.6)
        with pytest.raises(StationError, match="its feet bear"):
            excite(robot, station.model(), station.actuated, 6, 0.4, 0, pytest.fail, lockstep=True)


@pytest.mark.long
@pytest.mark.parametrize("how", ["estop", "interrupt"])
def test_a_stop_midway_ends_the_motion_with_no_jump(tmp_path, monkeypatch, how):
    station = load_station(str(biped(tmp_path, ropes=True)))
    with robot_io.start(station.files[0], clock="lockstep", record=tmp_path / "bags") as robot:
        sleep = robot.sleep
        calls = itertools.count()

        def sleep_or_stop(seconds):
            if next(calls) == 80:  # the feet are spreading
                if how == "interrupt":
                    raise KeyboardInterrupt
                robot.estop()
            sleep(seconds)

        monkeypatch.setattr(robot, "sleep", sleep_or_stop)
        with pytest.raises(StationError if how == "estop" else KeyboardInterrupt):
            excite(robot, station.model(), station.actuated, 2, 0.05, 0, print, lockstep=True)
        assert robot.status()["state"] == ("estopped" if how == "estop" else "active")
        assert not robot.status()["devices"]["legs"]["owner"]
    recording = bag_reading.read_episode(tmp_path / "bags/episode_000000")
    sent = recording.tracks["legs"].sent
    assert recording.was_stopped and recording.span[1] < 2.5
    if how == "estop":
        assert not sent[-1, 3].any()  # no stiffness
    else:
        assert np.abs(sent[-1, 0] - sent[0, 0]).max() > 0.03
        assert np.abs(np.diff(sent[:, 0], axis=0)).max() < 0.01


def with_a_hand(folder, more=""):
    """The biped's shoulders are a device of their own."""
    path = biped(folder, more=more)
    legs = "kind: legs, joints: [left_hip, left_knee, right_hip, right_knee, waist],"
    hand = "  hand: {kind: hand, joints: [left_shoulder, right_shoulder], gains: {kp: 30, kd: 1}}\n"
    path.write_text(
        path.read_text().replace("kind: legs,", legs).replace("  imu:", hand + "  imu:")
    )
    return load_station(str(path))


def test_a_robot_is_lifted_only_if_its_legs_are_excited(tmp_path):
    station = with_a_hand(tmp_path)
    heights = [set_up(station, [d]).model().key_qpos[0, 2] for d in station.actuated]
    assert heights == pytest.approx([0.87, 0.57])


def test_a_jammed_hand_does_not_drop_the_robot_that_it_is_on(tmp_path, monkeypatch):
    monkeypatch.setattr("robot_io.sim2real.sysid.excitation._STRAY", 0.01)
    station = with_a_hand(tmp_path, "dynamics: {hand: {friction: 1000}}")
    with robot_io.start(station.files[0], clock="lockstep", record=tmp_path / "bags") as robot:
        with pytest.raises(StationError, match="from its setpoint"):
            excite(robot, station.model(), [station.devices["hand"]], 3, 1, 0, print, lockstep=True)
        assert robot.status()["state"] == "active"


def shapeless(folder, scene=""):
    """The biped's model with no shapes that collide, but for those of `scene`."""
    biped(folder)
    text = (folder / "biped.xml").read_text().replace("<worldbody>", f"<worldbody>{scene}")
    bare = text.replace("<default>", '<default><geom contype="0" conaffinity="0"/>')
    (folder / "biped.xml").write_text(bare)
    return load_station(str(folder / "biped.yaml"))


def test_links_that_have_no_shapes_stay_clear_of_the_scene(tmp_path):
    post = '<geom type="box" pos="0 0.3 0.3" size="0.5 0.1 0.3" contype="1" conaffinity="1"/>'
    station = shapeless(tmp_path, post)
    legs = station.devices["legs"]
    model = set_up(station, [legs]).model()
    clearance = Clearance(model, legs.joints, legs.joints)
    still = np.zeros((1, 7))
    outward = 0.2 * np.eye(7)[[legs.joints.index("left_hip")]]
    (approach,) = clearance.approaches(outward, still, clearance.gaps(still))
    assert set(approach.bodies) == {"world", "left_shin"}
    assert approach.ways.tolist() == np.sign(outward[0]).tolist()


@g1.needs_data
def test_a_limp_g1s_arm_may_not_swing_in_against_its_torso(write):
    """On the maker's meshes, 13 mm are left when it hangs limp, and none 0.15 rad further in."""
    station = load_station(str(write("g1.yaml", g1.STATION)))
    legs = station.devices["legs"]
    limp = dict.fromkeys(legs.joints, 0.0)
    limp |= {"left_shoulder_pitch_joint": 0.64, "left_shoulder_roll_joint": 0.04}
    limp |= {"left_elbow_joint": 1.38, "waist_pitch_joint": -0.52}
    clearance = Clearance(posed(set_up(station, [legs]).model(), limp), legs.joints, legs.joints)
    still = np.array([list(limp.values())])
    roll = np.eye(29)[[legs.joints.index("left_shoulder_roll_joint")]]
    room = clearance.gaps(still)
    assert not clearance.approaches(still + 0.15 * roll, still, room)
    near = clearance.approaches(still - 0.15 * roll, still, room)
    assert ("torso_link", "left_shoulder_roll_link") in [approach.bodies for approach in near]


def test_legs_that_another_source_drives_are_left_to_it(tmp_path):
    station = load_station(str(biped(tmp_path)))
    with robot_io.start(station.files[0], clock="lockstep", record=tmp_path / "bags") as robot:

        def balance(motion):
            with mock.patch.object(robot, "_source", "balancer"):
                robot.command("legs", position=0, kp=30, kd=1, period=0.5)
            robot.stop_episode()

        with pytest.raises(StationError, match="balancer owns it"):
            excite(robot, station.model(), station.actuated, 6, 0.1, 0, balance, lockstep=True)
        status = robot.status()
        assert (status["state"], status["devices"]["legs"]["owner"]) == ("active", "balancer")


@pytest.mark.long
def test_a_stall_makes_no_jump_in_the_setpoints(tmp_path, monkeypatch):
    station = load_station(str(biped(tmp_path, ropes=True)))
    with robot_io.start(station.files[0], clock="lockstep", record=tmp_path / "bags") as robot:
        sleep = robot.sleep
        calls = itertools.count()
        monkeypatch.setattr(robot, "sleep", lambda s: sleep(0.2 if next(calls) == 300 else s))
        bag = excite(robot, station.model(), station.actuated, 4, 0.4, 0, print, lockstep=True)
    steps = np.abs(np.diff(bag_reading.read_episode(bag).tracks["legs"].sent[:, 0], axis=0))
    assert 0.005 < steps.max() <= 1.2 * 0.02  # 60% of 2 rad/s, for a tick


def test_a_robot_that_leans_is_not_moved(tmp_path):
    upright = load_station(str(biped(tmp_path)))
    leaning = biped(tmp_path, "leaning", pitch=0.6)
    with (
        robot_io.start(leaning, clock="lockstep", record=tmp_path / "bags") as robot,
        pytest.raises(StationError, match=r"tilted by 0\.60"),
    ):
        excite(robot, upright.model(), upright.actuated, 6, 0.4, 0, pytest.fail, lockstep=True)


@pytest.mark.long
def test_a_jammed_joint_ends_the_excitation(tmp_path):
    jammed = biped(tmp_path, more="dynamics: {legs: {friction: {left_shoulder: 1000}}}")
    words = (f"station:={jammed}", "clock:=lockstep", "--device", "legs", "--amplitude", 1)
    with pytest.raises(StationError, match=r"left_shoulder is 0\.\d+ from its setpoint"):
        robot_io_json("identify", *words, "--seconds", 8, "--out", tmp_path / "fit")


def test_legs_that_ring_stay_within_the_amplitude_and_apart(tmp_path):
    station = load_station(str(biped(tmp_path)))
    legs = station.devices["legs"]
    model = set_up(station, [legs]).model()
    plan = plan_excitation(model, [legs], home_of(legs), 8, 0.15)
    overshoot = np.ptp(plan.motion, axis=0) / np.ptp(plan.paths["legs"], axis=0)
    assert overshoot.max() > 1.3  # so checking the setpoints would not do
    assert np.abs(plan.motion).max() <= 0.15
    data = mujoco.MjData(model)
    feet = model.geom("left_foot").id, model.geom("right_foot").id
    for data.qpos[7:] in plan.motion:
        mujoco.mj_kinematics(model, data)
        assert mujoco.mj_geomDistance(model, data, *feet, 1, None) > 0.01


def test_links_that_have_no_shapes_stay_apart(tmp_path):
    shaped = load_station(str(biped(tmp_path)))
    station = shapeless(tmp_path)
    legs = station.devices["legs"]
    plan = plan_excitation(set_up(station, [legs]).model(), [legs], home_of(legs), 8, 0.6)
    assert np.ptp(plan.motion, axis=0).max() > 0.5
    model = set_up(shaped, [legs]).model()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    for data.qpos[7:] in plan.motion:
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        assert data.ncon == 0


@pytest.mark.long
def test_fingers_move_freely_and_stay_apart_on_the_published_model(data):
    station = load_station("leap")
    hand = station.devices["hand"]
    plan = plan_excitation(set_up(station, [hand]).model(), [hand], home_of(hand), 12, 0.4)
    travel = np.ptp(plan.motion, axis=0)
    assert travel.min() > 0.05 and travel.max() > 0.4  # each shrank only as it had to
    model = mujoco.MjModel.from_xml_path(str(data / "policy_leap/leap_rh_mjx.xml"))
    moved = mujoco.MjData(model)
    addresses = [model.joint(joint).qposadr[0] for joint in hand.joints]
    for moved.qpos[addresses] in plan.motion[::2]:
        mujoco.mj_kinematics(model, moved)
        mujoco.mj_collision(model, moved)
        assert moved.ncon == 0


@g1.needs_data
def test_a_g1_has_its_drivers_gains_and_not_the_models(write):
    station = load_station(str(write("g1.yaml", g1.STATION)), {"": "emulated"})
    (legs,) = choose_devices(station, ["legs"])
    assert (legs.kp[3], legs.kd[3], legs.kp[-1]) == (100, 2, 40)
    sent = np.full((2, 5, 29), np.nan)
    sent[1] = 7
    track = Track(legs.joints, np.zeros(1), np.zeros((1, 29)), np.arange(2), sent)
    bag_reading._add_gains(track, station.devices["legs"], "unitree")
    assert track.sent[:, 3:, 3].tolist() == [[100, 2], [7, 7]]


@pytest.mark.long
@g1.needs_data
@pytest.mark.parametrize(
    ("carried", "problem"),
    [(0, "Hang the robot upright"), (0.5, "does not hang free"), (0.9, "does not hang free")],
)
def test_a_g1_with_weight_on_its_feet_is_stopped(write, tmp_path, carried, problem):
    """Ropes carry a share of its weight."""
    station = load_station(str(write("g1.yaml", g1.STATION)), {"": "emulated"})
    legs = choose_devices(station, ["legs"])
    spec = mujoco.MjSpec.from_file(str(g1.DATA / "policy_g1/scene_mjx_feetonly_flat_terrain.xml"))
    add_cable = runpy.run_path(str(ROOT / "benchmarks/hands_and_legs.py"))["add_cable"]
    for y in (-0.1, 0.1) if carried else ():
        ends = [("world", (0.02, y, 1.928)), ("torso_link", (0.02, y, 0.3))]
        add_cable(spec, ends, stiffness=2000, rest=0.8 - carried * 327 / 4000, damping=100)
    spec.compile()
    truth = write("true.yaml", f"extends: g1\nmodel: {write('true.xml', spec.to_xml())}\n")
    with robot_io.start(truth, clock="lockstep", record=tmp_path / "bags") as robot:
        began = robot.time
        with pytest.raises(StationError, match=problem):
            excite(robot, station.model(), legs, 6, 0.1, 0, print, lockstep=True)
        assert robot.time < began + 5


@pytest.mark.long
def test_a_biped_that_swings_on_a_rope_is_identified(tmp_path):
    hidden = "dynamics: {legs: {delay: 0.02, friction: 0.25, damping: 0.3}}"
    truth = biped(tmp_path, "true", hidden, ropes=True, spring=2)
    words = (f"station:={truth}", "clock:=lockstep", "--device", "legs", "--seconds", 10)
    folder = tmp_path / "fit"
    result = robot_io_json("identify", *words, "--station", biped(tmp_path), "--out", folder)
    found = result["devices"]["legs"]
    assert found["delay"] == pytest.approx(0.02, abs=0.005)
    # Its hips feel the swing, and only the IMU tells of that.
    assert found["joints"]["left_hip"]["kp_scale"]["value"] == pytest.approx(1, abs=0.1)
    assert found["joints"]["left_hip"]["friction"]["value"] == pytest.approx(0.25, abs=0.07)
    assert not found["joints"]["waist"] and "may pull on waist" in " ".join(result["notes"])
    rms = result["held_out"]["rms"]
    assert rms["hybrid"] < rms["fit"] / 2 < rms["model"] / 2
    gap = robot_io_json("gap", folder / "bags/episode_000000", "--station", folder / "hybrid.yaml")
    assert gap["rms"] < rms["fit"] / 2
    (kept,) = FitFolder(folder).recordings()
    recorded = bag_reading.read_episode(folder / "bags/episode_000000").sensors["imu"]
    assert kept.is_excitation
    assert np.array_equal(
        kept.sensors["imu"]["angular_velocity"][1], recorded["angular_velocity"][1]
    )


@pytest.mark.long
@pytest.mark.parametrize("name", ["leap", "g1", "g1_ropes"])
def test_the_residual_lowers_the_held_out_error(data, tmp_path, name):
    benchmark = runpy.run_path(str(ROOT / "benchmarks/hands_and_legs.py"))
    errors = benchmark["identify"](name, data, tmp_path, ["clock:=lockstep"])
    print(errors)
    assert errors["hybrid"] < 0.8 * errors["fit"] < 0.8 * errors["model"]
    assert (tmp_path / "fit/hybrid.yaml").exists()
    assert "saturation" not in (tmp_path / "fit/dynamics.yaml").read_text()  # none is reached


@pytest.mark.long
@pytest.mark.realtime
def test_on_hardware_a_limp_g1_moves_only_after_a_yes_and_only_a_little(
    data, write, tmp_path, monkeypatch
):
    """The hardware is an emulator on loopback, which the launch knows nothing of."""
    worn_g1 = runpy.run_path(str(ROOT / "benchmarks/hands_and_legs.py"))["worn_g1"]
    monkeypatch.setattr("robot_io.sim2real.sysid.identify.identify", lambda *_: sys.exit(0))
    with Rig(worn_g1(data, tmp_path, ropes=True)[0], "legs") as rig:
        joints = rig.world.joints(rig.device.joints)
        domain = rig.driver.connection.options["legs"].domain
        rig.driver.stop(rig.device, "damp", 0)
        rig.world.unpin()
        rig.run(3)
        rig.until(lambda: np.abs(joints.velocity).max() < 0.005, "it to hang still", timeout=30)
        rig.disconnect()
        hardware = f"devices: {{legs: {{hardware: {{interface: lo, domain: {domain}}}}}}}"
        words = ["identify", f"station:={write('g1.yaml', g1.STATION + hardware)}"]
        words += ["backend:=hardware", "--device", "legs", "--seconds", "6", "--out"]

        refused = CliRunner().invoke(command, [*words, str(tmp_path / "no")], input="n\n")
        assert refused.exit_code == 1 and "Is the space clear" in refused.output
        assert not list(tmp_path.glob("no/bags/episode_*"))

        agreed = CliRunner().invoke(command, [*words, str(tmp_path / "yes")], input="y\n")
        assert agreed.exit_code == 0, (agreed.output, agreed.exception)
        assert not joints.powered.any()
    position = (
        bag_reading.read_episode(tmp_path / "yes/bags/episode_000000").tracks["legs"].position
    )
    assert 0.05 < np.abs(position - position[0]).max() < 0.15
