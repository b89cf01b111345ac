from unittest.mock import Mock

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_io.errors import InputError
from robot_io.hal.driver import Identity
from robot_io.station.resolve.load import load_station
from robot_io_drivers.common.arm_controller.catch_up import CatchUp
from robot_io_drivers.franka import driver as franka
from robot_io_drivers.ur import emulator, session
from robot_io_drivers.ur.flange import flange_axes


@pytest.fixture(scope="module")
def ur5e():
    return load_station("ur5e", {"": "sim"})


def test_the_wrench_is_turned_into_the_axes_of_the_models_sensor(ur5e):
    model = ur5e.model()
    data = mujoco.MjData(model)
    base = np.diag([-1, -1, 1])
    addresses = [model.joint(joint).qposadr[0] for joint in ur5e.devices["arm"].joints]
    for position in np.random.default_rng(0).uniform(-3, 3, (20, 6)):
        data.qpos[addresses] = position
        mujoco.mj_kinematics(model, data)
        sensor = data.site("wrist_ft_frame").xmat.reshape(3, 3)
        for axes in (flange_axes, emulator._flange):
            assert base @ axes(position) == pytest.approx(sensor, abs=1e-4)


def test_ur_rtde_is_told_to_leave_the_priority_alone(monkeypatch):
    """On a real-time kernel it would take 90, above the interrupts and the stop button."""
    interface = Mock(FLAG_NO_WAIT=1, FLAG_DISABLE_REMOTE_CONTROL_CHECK=2)
    for name in ("RTDEReceiveInterface", "RTDEControlInterface"):
        monkeypatch.setattr(session, name, interface)
    monkeypatch.setattr(session, "supervision_of", lambda *_: Mock(identity=Identity))
    settings = {"period": 0.008, "lookahead": 0.1, "gain": 300, "watchdog": 0.25}
    session.connect("arm", 125, api_port=80, has_sensor=False, **settings)
    assert [call.kwargs["rt_priority"] for call in interface.call_args_list] == [-1, -1]


@settings(max_examples=25)
@given(late=st.integers(0, 60), reach=st.floats(-0.5, 0.5))
def test_a_late_controller_joins_the_setpoints_within_the_limits(ur5e, late, reach):
    arm = ur5e.devices["arm"]
    phase = np.minimum(np.arange(400) / arm.rate, 1)[:, None] * np.pi
    goal = reach * np.linspace(0, 1, 6)
    positions = goal * (1 - np.cos(phase)) / 2
    velocities = goal * np.sin(phase) * np.pi / 2
    catch_up = CatchUp(arm, np.zeros(6))
    rest = np.zeros((2, 6))
    sent = np.vstack([rest, *map(catch_up.toward, positions[late:], velocities[late:])])
    assert (sent[-1] == positions[-1]).all()
    assert (np.abs(sent) <= np.abs(goal) + 0.001).all(), "it passed them"
    assert np.abs(np.diff(sent, axis=0)).max() * arm.rate < 1.05 * arm.limits.velocity[0]
    # On joining, it may close the last fraction of a milliradian at once.
    assert np.abs(np.diff(sent, 2, axis=0)).max() * arm.rate**2 < 3.01 * arm.limits.acceleration[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: xarm7\ndevices: {arm: {rate: 500}}", "lower arm's `rate` to 250"),
        ("extends: so101\ndevices: {arm: {hardware: {driver: franka}}}", "list 7 joints"),
        ("extends: fr3\ndevices: {arm: {hardware: {host: 'http://a'}}}", "host"),
        ("extends: fr3\ndevices: {arm: {fallback: limp}}", "can't switch its torque off"),
        ("extends: ur5e\ndevices: {arm: {hardware: {lookahead: 1}}}", "lookahead"),
    ],
)
def test_a_station_that_does_not_fit_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        load_station(str(write("station.yaml", text)), {"": "emulated"})


@pytest.mark.parametrize(
    ("limits", "message"),
    [("{velocity: 2}", "fr3_joint2 would cause a reflex"), ("{acceleration: 8}", "it will lag")],
)
def test_limits_that_an_fr3_cannot_keep_to_are_named(write, limits, message):
    path = write("station.yaml", f"extends: fr3\ndevices: {{arm: {{limits: {limits}}}}}")
    assert message in franka._limit_problem(load_station(str(path)).devices["arm"])


@pytest.mark.parametrize("name", ["ur5e", "xarm7", "fr3"])
def test_no_address_is_built_in(name):
    with pytest.raises(InputError, match="host"):
        load_station(name, {"": "hardware"})
