"""The MuJoCo driver, the built-in model and TF, against geometry worked out by hand."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from world import listen, world

import robot_io
from robot_io.nodes.base.transforms import Frames
from robot_io.sim.dynamics import ActuatorDynamics
from robot_io.station.resolve.load import load_station
from robot_io.transport import streams

PENDULUM = """
<mujoco>
  <worldbody>
    <geom type="plane" size="5 5 1" rgba="0 0 1 1"/>
    <geom type="box" pos="0.2 0.3 0" size="0.05 0.05 0.001" rgba="1 0 0 1"/>
    <camera name="own" pos="0 0 2" fovy="30"/>
    <body name="rod" pos="3 0 1">
      <joint name="swing" axis="0 1 0" range="-120 120"/>
      <geom size="0.01" pos="0.5 0 0" mass="2"/>
      <site name="tip" pos="0.5 0 0"/>
    </body>
  </worldbody>
  {actuator}
</mujoco>"""


@pytest.fixture
def pendulum(write):
    def start(devices="", actuator=""):
        write("pendulum.xml", PENDULUM.format(actuator=actuator))
        arm = "arm: {kind: arm, limits: {effort: 50}}"
        path = write("pendulum.yaml", f"model: pendulum.xml\ndevices:\n  {arm}\n  {devices}")
        return robot_io.start(path, clock="lockstep")

    return start


@pytest.mark.parametrize(
    "actuator",
    ["", '<motor joint="swing" gear="30"/>', '<position joint="swing" kp="900" kv="30"/>'],
)
def test_any_actuator_or_none_follows_a_position(pendulum, actuator):
    with pendulum(actuator=f"<actuator>{actuator}</actuator>") as robot:
        robot.command("arm", position=-0.5)
        robot.sleep(2)
        arm = robot.observe()["arm"]
    assert arm.position == pytest.approx([-0.5], abs=0.02)
    assert arm.effort == pytest.approx(-2 * 9.81 * 0.5 * np.cos(arm.position), rel=0.01)


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast", "RK4"])
def test_a_step_that_reuses_the_kinematics_is_mujocos_own(integrator):
    parts = f'<option integrator="{integrator}"/><actuator><motor joint="swing"/></actuator>'
    model = mujoco.MjModel.from_xml_string(PENDULUM.format(actuator=parts))
    ours = mujoco.MjData(model)
    plain = mujoco.MjData(model)
    physique = ActuatorDynamics(model, [])
    for turn in range(500):
        mujoco.mj_forward(model, ours)
        ours.ctrl = plain.ctrl = model.dof_damping = turn % 7
        physique.step(ours, 1 + turn % 2, posed=True)
        mujoco.mj_step(model, plain, 1 + turn % 2)
    assert ours.qpos[0] == plain.qpos[0] > 0.5


def test_sensors_read_in_their_own_frames(pendulum):
    devices = """ft: {kind: force_torque, mount: {link: rod}, limits: {torque: 20}}
  imu: {kind: imu, site: tip}
  tip: {kind: pose, site: tip}"""
    with pendulum(devices) as robot:
        robot.command("arm", velocity=-0.5, period=1)
        robot.sleep(1)
        frame = robot.observe()
        robot.release("arm")
        robot.sleep(1)
        still = robot.observe()
        robot.tare("ft")
        robot.sleep(0.1)
        assert robot.observe()["ft"].force == pytest.approx([0, 0, 0], abs=1e-3)
    turned = Rotation.from_euler("y", frame["arm"].position[0])
    up = Rotation.from_quat(still["imu"].orientation).inv().apply([0, 0, 9.81])
    assert frame["imu"].orientation == pytest.approx(turned.as_quat())
    assert frame["imu"].angular_velocity == pytest.approx([0, -0.5, 0], abs=0.01)
    assert still["imu"].linear_acceleration == pytest.approx(up, abs=0.05)
    assert frame["tip"].position == pytest.approx(turned.apply([0.5, 0, 0]) + np.array([3, 0, 1]))
    assert frame["tip"].linear_velocity == pytest.approx([0, 0, 0.25], abs=0.01)
    assert still["ft"].force == pytest.approx(-2 * up, abs=0.1)
    assert still["ft"].torque == pytest.approx(np.cross([0.5, 0, 0], -2 * up), abs=0.1)


@pytest.mark.parametrize(
    "place", ["mount: {xyz: [0, 0, 2], rpy: [0, 1.5707963, 0.4]}", "camera: own"]
)
def test_colour_depth_intrinsics_and_tf_agree_on_where_a_marker_is(pendulum, place):
    with pendulum(f"eye: {{kind: camera, size: [320, 200], depth: true, {place}}}") as robot:
        eye = robot.observe()["eye"]
        frames = Frames(robot._session.plan.station).static(1).transforms
    assert (eye.image.shape, eye.depth.shape) == ((200, 320, 3), (200, 320))
    row, column = np.argwhere(eye.image[..., 0] > eye.image[..., 2]).mean(axis=0)
    fx, fy, cx, cy = eye.intrinsics
    point = eye.depth[round(row), round(column)] * np.array(
        [(column - cx) / fx, (row - cy) / fy, 1]
    )
    assert in_world(frames, "eye_optical_frame", point) == pytest.approx([0.2, 0.3, 0], abs=0.007)


def in_world(transforms, frame, point=(0, 0, 0)):
    by_child = {transform.child: transform for transform in transforms}
    while frame != "world":
        transform = by_child[frame]
        point = Rotation.from_quat(transform.rotation).apply(point) + transform.translation
        frame = transform.parent
    return point


def test_tf_puts_the_tool_where_the_simulator_has_it(blind_so101):
    with robot_io.start(blind_so101, clock="lockstep") as robot:
        moving = listen(robot, streams.TF)
        robot.command("arm", position=[0.5, -0.2, 0.1, 0.6, 1])
        robot.sleep(2)
        static = Frames(robot._session.plan.station).static(1)
        tree = static.transforms + moving.take()[-1].transforms
        for frame in ("arm_tool", "wrist_ft_frame"):
            assert in_world(tree, frame) == pytest.approx(
                world(robot)[1].site(frame).xpos, abs=1e-4
            )


def test_a_floating_urdf_falls_once_commanded_and_tf_follows_it(data, write):
    text = f"""model: {data}/urdf_panda/panda.urdf
base: {{xyz: [0, 1, 5], rpy: [0, 0, 1], floating: true}}
devices:
  arm: {{kind: arm}}
  base: {{kind: pose, mount: {{link: panda_link0, xyz: [0.1, 0, 0], rpy: [1, 0, 0]}}}}"""
    with robot_io.start(write("a.yaml", text), clock="lockstep") as robot:
        moving = listen(robot, streams.TF)
        robot.command("arm", position={"panda_joint1": 0.01})
        robot.sleep(0.401)
        placed = in_world(moving.take()[-1].transforms, "panda_link0")
    assert placed == pytest.approx([0, 1, 5 - 9.81 / 2 * 0.4**2], abs=0.02)


def test_a_urdf_with_no_meshes_or_inertials_moves_and_its_mimic_follows(data, write):
    text = f"model: {data}/urdf_panda/panda.urdf\ndevices: {{arm: {{kind: arm}}}}"
    goal = [0.3, -0.4, 0.2, -1.5, 0.1, 1.2, 0.5, 0.03]
    with robot_io.start(write("a.yaml", text), clock="lockstep") as robot:
        robot.command("arm", position=goal)
        robot.sleep(3)
        assert robot.observe()["arm"].position == pytest.approx(goal, abs=0.01)
        assert world(robot)[1].joint("panda_finger_joint2").qpos == pytest.approx([0.03], abs=1e-3)


def test_the_built_in_so101_has_the_makers_kinematics(data, write):
    theirs = write("a.yaml", f"extends: so101\nmodel: {data}/urdf_so101/so101_new_calib.urdf")
    models = [load_station(name).model() for name in ("so101", str(theirs))]
    states = [mujoco.MjData(model) for model in models]
    assert models[0].jnt_range[:6] == pytest.approx(models[1].jnt_range[:6])
    for pose in np.random.default_rng(0).uniform(*models[0].jnt_range[:6].T, (50, 6)):
        for model, state in zip(models, states, strict=True):
            state.qpos[:6] = pose
            mujoco.mj_kinematics(model, state)
        for link in ("wrist_link", "gripper_frame_link", "moving_jaw_so101_v1_link"):
            ours, makers = (state.body(link) for state in states)
            assert ours.xpos == pytest.approx(makers.xpos, abs=1e-5)
            assert ours.xmat == pytest.approx(makers.xmat, abs=1e-4)
