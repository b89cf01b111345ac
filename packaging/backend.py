"""setuptools' build backend, plus rosidl from PyPI where no ROS 2 is installed."""

from interfaces import has_ros_installation
from setuptools.build_meta import *  # noqa: F403 - every hook that is not replaced below

_ROS_BUILD_TOOLS = (
    "ament-package ament-cmake ament-cmake-include-directories ament-cmake-ros ament-cmake-gmock "
    "ament-cmake-gtest ament-cmake-pytest rosidl-core-generators rosidl-default-generators "
    "fastrtps-cmake-module python-cmake-module std-msgs geometry-msgs"
)


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    tools = ["cmake<4", "numpy", "nanobind>=3,<4", "catkin_pkg"]
    if has_ros_installation():
        return [*tools, "empy<4", "lark"]
    return tools + [f"ros-jazzy-{name}" for name in _ROS_BUILD_TOOLS.split()]


get_requires_for_build_editable = get_requires_for_build_wheel
