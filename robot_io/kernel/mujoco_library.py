"""The private names of MuJoCo's bindings that the kernel uses. A test fails if one of them goes.

The kernel is given addresses instead of being linked, so one build serves every MuJoCo version.
"""

import ctypes

import mujoco

_FUNCTIONS = ("mj_kinematics", "mj_geomDistance", "mju_mat2Quat")


def addresses(model: mujoco.MjModel, data: mujoco.MjData) -> list[int]:
    """Of the model, the data, and the C functions that the kernel calls on them."""
    library = ctypes.CDLL(mujoco._functions.__file__)  # it finds what that module is linked to
    functions = [ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in _FUNCTIONS]
    return [model._address, data._address, *functions]
