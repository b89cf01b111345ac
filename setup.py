import sys
from pathlib import Path

from setuptools import Distribution, find_packages, setup

# isort: split
from distutils.command.install_data import install_data  # setuptools provides it

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE / "packaging"))

import interfaces  # noqa: E402
import kernel  # noqa: E402

ROS_WHEELS = [
    "ros-jazzy-rclpy[fastrtps]",
    "ros-jazzy-std-srvs",
    *(
        f"ros-jazzy-{name}-msgs"
        for name in ("std", "sensor", "geometry", "nav", "trajectory", "diagnostic")
    ),
]
EXTRAS = {
    "xacro": ["xacro"],
    "menagerie": ["mujoco-menagerie"],
    "lerobot": ["pyarrow"],
    "onnx": ["onnx"],
    "identify": ["onnx"],
    "dask": ["distributed"],
    "lerobot-server": ["eclipse-zenoh>=1.10,<2"],
    "gr00t": ["pyzmq>=25"],
    "gym": ["gymnasium>=1"],
    "gap": ["scikit-learn>=1.4"],
    "train": ["mujoco>=3.17", "jax>=0.6", "optax>=0.2.5", "onnx"],
    "view": ["rerun-sdk"],
    "feetech": ["ftservo-python-sdk>=2"],
    "ur": ["ur_rtde>=1.6.5,<1.7"],  # the emulator knows its script's command codes
    "xarm": ["xarm-python-sdk>=1.18.4,<2"],
    "franka": ["franky-control>=2,<3"],
    "piper": ["piper_sdk>=0.6.2,<0.7", "python-can>=4.3,<5"],
    "yam": ["python-can>=4.3,<5"],
    "unitree": ["cyclonedds>=11"],
    "bench": [
        "onnx",
        "eclipse-zenoh>=1.10,<2",
        'dora-rs>=1.1,<2; python_version >= "3.11"',
        'dora-rs-cli>=1.1,<2; python_version >= "3.11"',
    ],
    "handeye": ["opencv-python-headless>=4.8"],
}
DRIVERS = {
    "mujoco": "MujocoDriver",
    "dynamixel": "DynamixelDriver",
    "feetech": "FeetechDriver",
    "realsense": "RealsenseDriver",
    "uvc": "UvcDriver",
    "ati": "AtiDriver",
    "bota": "BotaDriver",
    "robotiq_ft": "RobotiqFtDriver",
    "robotiq": "RobotiqDriver",
    "inspire": "InspireDriver",
    "gamepad": "GamepadDriver",
    "spacemouse": "SpacemouseDriver",
    "pedal": "PedalDriver",
    "ur": "UrDriver",
    "xarm": "XarmDriver",
    "franka": "FrankaDriver",
    "piper": "PiperDriver",
    "yam": "YamDriver",
    "unitree": "UnitreeDriver",
    "ros2": "Ros2Driver",
    "synthetic": "SyntheticDriver",
}


class InstallWithInterfaces(install_data):
    def run(self) -> None:
        super().run()
        self.outfiles += interfaces.install(Path(self.install_dir))


class CompiledDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True  # the generated interfaces tie a wheel to its platform

    def has_data(self) -> bool:
        return True  # or an editable install would skip them


def shared(folder: str) -> list[tuple[str, list[str]]]:
    files = (path.relative_to(HERE) for path in sorted((HERE / folder).rglob("*.*")))
    return [
        (f"share/robot_io/{path.parent}", [str(path)]) for path in files if path.suffix != ".pyc"
    ]


requirements = (HERE / "requirements.txt").read_text().splitlines()
everything = sorted({package for packages in EXTRAS.values() for package in packages})

setup(
    name="robot_io",
    version="0.1.0",
    description="Real-time robot I/O: drivers, safety filters, ONNX policies and MCAP recording.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=[
        *find_packages(include=["robot_io", "robot_io.*"]),
        "robot_io_drivers",
        *(f"robot_io_drivers.{name}" for name in find_packages("drivers")),
    ],
    package_dir={"robot_io_drivers": "drivers"},
    package_data={
        "robot_io": ["py.typed"],
        "robot_io.kernel": ["*.pyi"],
        "robot_io.nodes.console": ["page/*"],
        "robot_io.nodes.console.xr": ["page/*"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/robot_io"]),
        ("share/robot_io", ["package.xml"]),
        *shared("launch"),
        *shared("config"),
    ],
    install_requires=[line for line in requirements if not line.startswith("#")]
    + ([] if interfaces.has_ros_installation() else ROS_WHEELS),
    extras_require={**EXTRAS, "all": everything},
    entry_points={
        "console_scripts": ["robot-io = robot_io.cli:main"],
        "robot_io.drivers": [
            f"{name} = robot_io_drivers.{name}.driver:{driver}" for name, driver in DRIVERS.items()
        ],
    },
    ext_modules=[kernel.KERNEL],
    cmdclass={"install_data": InstallWithInterfaces, "build_ext": kernel.BuildKernel},
    distclass=CompiledDistribution,
)
