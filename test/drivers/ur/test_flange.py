import mujoco
import numpy as np
import pytest

from robot_io.station.resolve.load import load_station
from robot_io_drivers.ur import emulator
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
