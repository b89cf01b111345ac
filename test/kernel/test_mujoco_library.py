import ctypes

import mujoco

from robot_io.kernel.mujoco_library import addresses


def test_the_addresses_are_those_of_the_model_the_data_and_mujocos_functions():
    body = '<body><joint type="slide"/><geom size="1"/></body>'
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    data = mujoco.MjData(model)
    data.qpos[0] = 3
    model_address, data_address, kinematics, *others = addresses(model, data)
    ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(kinematics)(
        model_address, data_address
    )
    assert data.geom_xpos.tolist() == [[0, 0, 3]]
    assert all(others)
