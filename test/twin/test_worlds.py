"""The batched worlds move as the simulator's own driver does, and their Jacobians are true."""

import msgspec
import numpy as np
import pytest

from robot_io.hal.driver import Connection, Setpoint
from robot_io.hal.imperfections import draw
from robot_io.hal.registry import SIMULATOR, load_driver
from robot_io.station.resolve.load import load_station
from robot_io.station.schema.imperfections import ActuatorImperfections, SensorImperfections
from robot_io.twin.differences import Differences
from robot_io.twin.physics import Physics
from robot_io.twin.servos import Setpoints
from robot_io.twin.worlds import Worlds

SO101 = "extends: so101\ndevices: {wrist: null, leader: null}\n"
WORN = """
dynamics:
  arm: {of: servo, delay: 0.04, kp_scale: 0.7, damping: 1.1, armature: 0.045, friction: 0.12,
        load_friction: 0.15, back_emf: 0.1, saturation: 1.5}
  gripper: {of: servo, delay: 0.013, kp_scale: 0.7}
"""
IMPERFECT = """
imperfections:
  devices:
    arm: {actuation_delay: [0.01, 0.03], kp_scale: [0.8, 1.2], damping_scale: [0.8, 1.2],
          friction: [0, 0.05], torque_scale: [0.8, 1], armature_scale: [0.8, 1.2]}
  mass_scale: [0.5, 2]
  contact_friction_scale: [0.5, 1]
  model: {geom.cube.size: {scale: [1, 1.2]}, option.gravity.2: {scale: [0.9, 1.1]}}
  start: {joints: [-0.05, 0.05], bodies: {cube: {x: [0, 0.02], z: 0.004, yaw: [0, 1]}}}
"""
BACKLASH = "imperfections: {devices: {arm: {backlash: [0.01, 0.03], kd_scale: [0.5, 1.5]}}}\n"
DRIVE_SCALE = "imperfections: {devices: {arm: {drive_scale: [0.5, 1.5]}}}\n"
CARRIED = """
extends: so101
servo_model: stiff
devices:
  wrist: null
  leader: null
  wrist_ft: {rate: 70}
  arm: {servo: null, gravity_compensation: true, actuation_latency: 0.007, simulate_latency: true}
"""
CARRIED_FIT = "dynamics: {arm: {load_friction: 0.1, gravity_compensation: true}}\n"
STATIONS = {
    "soft servos": SO101,
    "overlay": SO101 + WORN,
    "imperfections": SO101 + IMPERFECT,
    "overlay and imperfections": SO101 + WORN + IMPERFECT,
    "overlay and drive scale": SO101 + WORN + DRIVE_SCALE,
    "gravity compensation": CARRIED,
    "gravity compensation and backlash": CARRIED + BACKLASH,
    "gravity compensation and load friction": CARRIED + CARRIED_FIT,
}

# From the schema, so that a new one can't be forgotten. The twin takes a jitter at its mean.
OF_ACTUATORS = sorted(
    ActuatorImperfections.model_fields.keys()
    - {*SensorImperfections.model_fields, "actuation_jitter"}
)


def station_of(text, folder):
    (folder / "station.yaml").write_text(text)
    return load_station(str(folder / "station.yaml"))


def with_residual(station):
    pytest.importorskip("onnx")
    from onnx import TensorProto, helper, numpy_helper

    weights = np.array([0.1, -0.08, 0.05, 0.2], np.float32)
    graph = helper.make_graph(
        [
            helper.make_node("Tanh", ["state"], ["bent"]),
            helper.make_node("MatMul", ["bent", "weights"], ["effort"]),
        ],
        "residual",
        [helper.make_tensor_value_info("state", TensorProto.FLOAT, [5, 4])],
        [helper.make_tensor_value_info("effort", TensorProto.FLOAT, [5])],
        [numpy_helper.from_array(weights, "weights")],
    )
    network = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    arm = station.devices["arm"]
    dynamics = msgspec.structs.replace(arm.dynamics, residual=network.SerializeToString())
    station.devices["arm"] = msgspec.structs.replace(arm, dynamics=dynamics)
    return station


def swing(physics, steps):
    """It brings an SO-101's fingers down onto the table."""
    home = physics.model.key_qpos[0, physics.qpos]
    times = np.arange(steps)[:, None] / physics.rate
    reach = np.resize([0.3, 0.9, -0.2, -0.3, 0.5, -0.4], len(home))
    return Setpoints(home + reach * np.sin(4 * times), 4 * reach * np.cos(4 * times))


def in_the_driver(physics, sent, seed):
    """The whole state after each period, with each device read at its own rate."""
    station = physics.station
    devices = tuple(station.devices.values())
    connection = Connection(
        devices=devices,
        options={},
        emit=lambda name, sample: None,
        model=station.model,
        lockstep=True,
        seed=seed,
        imperfections=station.imperfections,
    )
    driver = load_driver(SIMULATOR)(connection)
    driver.open()
    ticks = physics.time_of(np.arange(len(sent.position) + 1)).tolist()
    reads = {
        time
        for device in devices
        for time in physics.time_of(np.arange(ticks[-1] * device.rate / 1e9), device.rate).tolist()
    }
    states = []
    for now in sorted(reads | set(ticks)):
        driver.read(devices[0], now)
        if now not in ticks:
            continue
        states.append(np.r_[driver.data.qpos, driver.data.qvel, driver.data.sensordata])
        for device in physics.devices if now < ticks[-1] else ():
            columns = physics.columns_of(device.name)
            arrays = {
                name: array[ticks.index(now), columns]
                for name, array in sent._asdict().items()
                if array is not None
            }
            mode = "position" if sent.kp is None else "pd"
            driver.write(device, Setpoint(mode=mode, source="test", **arrays), now)
    driver.close()
    return np.array(states)


def set_by_seeds(worlds, seeds):
    drawn = [draw(worlds.physics.varied, seed) for seed in seeds]
    worlds.set({name: [each[name] for each in drawn] for name in drawn[0]})


def in_the_worlds(physics, sent, seeds):
    worlds = Worlds(physics, len(seeds), ("qpos", "qvel", "sensordata"))
    set_by_seeds(worlds, seeds)
    state = worlds.home()
    depth = worlds.servos.older_lag.max() + 1
    held = np.repeat(state[:, None, physics.qpos], depth, axis=1)
    zero = np.zeros_like(held)
    history = [held, zero, zero, zero + np.nan, zero + np.nan]
    steps = [worlds.begin(state, Setpoints(held))]
    for at in range(len(sent.position)):
        for index, array in enumerate(sent):
            history[index] = np.roll(history[index], -1, axis=1)
            if array is not None:
                history[index][:, -1] = array[at]
        steps.append(worlds.step(steps[-1].state, Setpoints(*history)))
    assert not any(step.failed.any() for step in steps)
    return np.stack([step.outputs for step in steps], axis=1)


def assert_same_motion(physics, sent):
    for seed, ours in enumerate(in_the_worlds(physics, sent, [0, 1])):
        theirs = in_the_driver(physics, sent, seed)
        assert np.ptp(theirs[:, physics.qpos], axis=0).max() > 0.1
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", STATIONS)
def test_the_motion_is_the_drivers(name, tmp_path):
    physics = Physics(station_of(STATIONS[name], tmp_path))
    assert_same_motion(physics, swing(physics, 40))


@pytest.mark.parametrize("name", ["imperfections", "gravity compensation and load friction"])
def test_a_period_need_not_be_whole_steps_of_the_physics(name, tmp_path):
    physics = Physics(station_of(STATIONS[name], tmp_path), rate=30)
    assert_same_motion(physics, swing(physics, 12))


@pytest.mark.long
def test_the_residual_acts_as_in_the_driver(tmp_path):
    physics = Physics(with_residual(station_of(SO101 + WORN, tmp_path)))
    assert_same_motion(physics, swing(physics, 30))


@pytest.mark.parametrize("name", ["overlay", "gravity compensation"])
def test_commands_may_bring_gains_and_efforts(name, tmp_path):
    physics = Physics(station_of(STATIONS[name], tmp_path))
    sent = swing(physics, 30)
    ones = np.ones_like(sent.position)
    kp = ones * np.linspace(12, 4, 30)[:, None]
    assert_same_motion(physics, sent._replace(effort=0.1 * ones, kp=kp, kd=0.3 * ones))


def finger(folder, kv, more=""):
    """Its integrator is Euler's, until something makes the driver change that."""
    (folder / "euler.xml").write_text(
        '<mujoco><worldbody><body><joint name="a" axis="0 1 0" damping="0.1" armature="0.01"'
        ' frictionloss="0.01"/><geom size="0.02" pos="0.1 0 0"/></body></worldbody>'
        f'<actuator><position joint="a" kp="5" kv="{kv}" forcerange="-0.5 0.5"/></actuator>'
        "</mujoco>"
    )
    text = "model: euler.xml\ndevices: {finger: {kind: hand, rate: 100}}\n"
    return Physics(station_of(text + more, folder))


@pytest.mark.parametrize("kv", [0, 0.1])
@pytest.mark.parametrize("name", OF_ACTUATORS)
def test_every_imperfection_of_an_actuator_acts_as_in_the_driver(name, kv, tmp_path):
    span = [0.4, 0.8] if name.endswith("_scale") else [0.01, 0.03]
    physics = finger(tmp_path, kv, f"imperfections: {{devices: {{finger: {{{name}: {span}}}}}}}")
    assert physics.varied
    assert_same_motion(physics, swing(physics, 25))


def test_a_commands_kd_changes_the_integrator_as_in_the_driver(tmp_path):
    physics = finger(tmp_path, kv=0)
    sent = swing(physics, 30)
    ones = np.ones_like(sent.position)
    assert_same_motion(physics, sent._replace(effort=0 * ones, kp=8 * ones, kd=0.3 * ones))


@pytest.mark.long
@pytest.mark.parametrize("name", ["aloha", "fr3", "koch", "leap", "piper", "ur5e", "xarm7", "yam"])
def test_every_built_in_arm_and_hand_moves_as_in_the_driver(name):
    station = load_station(name)
    for device in list(station.devices.values()):
        if device.kind == "camera":
            del station.devices[device.name]
    physics = Physics(station)
    assert_same_motion(physics, swing(physics, round(0.3 * physics.rate)))


@pytest.mark.long
def test_jacobians_predict_a_nearby_step(tmp_path):
    physics = Physics(with_residual(station_of(SO101 + WORN + IMPERFECT, tmp_path)), rate=50)
    worlds = Worlds(physics, 2, ["site_xpos"])
    set_by_seeds(worlds, [0, 1])
    state = worlds.home()
    random = np.random.default_rng(0)
    commands = state[:, None, physics.qpos] + random.normal(0, 0.3, (2, 5, 6))
    sent = Setpoints(commands)
    state = worlds.step(worlds.begin(state, sent).state, sent).state
    differences = Differences(worlds)
    jacobians = differences.of_step(state, sent)

    moved = np.zeros_like(state)
    moved[:, : physics.size] = random.normal(0, 1e-5, (2, physics.size))
    changed = random.normal(0, 1e-5, commands.shape)
    ends = [
        worlds.step(state + side * moved, Setpoints(commands + side * changed)) for side in (1, -1)
    ]
    up, down = (np.hstack([end.state[:, : differences.size], end.outputs]) for end in ends)
    predicted = np.einsum("wrs,ws->wr", jacobians.state, moved[:, : differences.size])
    predicted += np.einsum("wrdj,wdj->wr", jacobians.position, changed)
    rows = np.r_[physics.qpos, physics.model.nq + physics.dofs, differences.size : up.shape[1]]
    np.testing.assert_allclose(predicted[:, rows], (up - down)[:, rows] / 2, rtol=0.01, atol=1e-8)


def test_a_world_that_blows_up_is_marked_and_spares_the_others(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    physics = Physics(station_of(SO101, tmp_path))
    worlds = Worlds(physics, 3)
    state = worlds.home()
    commands = Setpoints(state[:, None, physics.qpos])
    broken = state.copy()
    broken[1, physics.model.nq] = 1e12
    assert worlds.step(broken, commands).failed.tolist() == [False, True, False]
    assert not worlds.step(state, commands).failed.any()
    assert not (tmp_path / "MUJOCO_LOG.TXT").exists()
