"""Generates the ROS interfaces in msg/ with rosidl, under pip and under colcon alike."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "msg"


def has_ros_installation() -> bool:
    """Whether a ROS 2 installation is sourced, so that the ROS wheels must stay out."""
    return bool(os.environ.get("ROS_DISTRO")) and any(
        (Path(prefix) / "share/rclpy").is_dir() for prefix in _sourced_prefixes()
    )


def install(destination: Path) -> list[str]:
    """Builds the interface packages into the prefix `destination`; returns the files."""
    prefixes = _sourced_prefixes() if has_ros_installation() else [_wheel_prefix()]
    packages = [("robot_io_msgs", SOURCE, "std_msgs")]
    has_tf2 = any((Path(prefix) / "share/tf2_msgs").is_dir() for prefix in prefixes)
    if not (has_ros_installation() and has_tf2):
        packages.append(("tf2_msgs", SOURCE / "tf2_msgs", "geometry_msgs"))
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch, "prefix")
        for name, source, depends in packages:
            _build(name, source, depends, Path(scratch, name), staged, prefixes)
        ignore = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(staged, destination, ignore=ignore, dirs_exist_ok=True)
        installed = (destination / path.relative_to(staged) for path in staged.rglob("*"))
        return [str(path) for path in installed if path.is_file()]


def _sourced_prefixes() -> list[str]:
    return [path for path in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if path]


def _wheel_prefix() -> str:
    spec = importlib.util.find_spec("std_msgs")
    for folder in Path(spec.origin).parents if spec and spec.origin else ():
        if (folder / "share/std_msgs").is_dir():
            return str(folder)
    raise SystemExit("robot_io: no ROS 2 found. Source its setup.bash, or install with pip.")


def _build(
    name: str, source: Path, depends: str, work: Path, staged: Path, prefixes: list[str]
) -> None:
    for kind in ("msg", "srv"):
        (work / kind).mkdir(parents=True)
        for definition in source.glob(f"*.{kind}"):
            shutil.copy(definition, work / kind)
    shutil.copy(source / "package.xml", work)
    shutil.copy(SOURCE / "CMakeLists.txt", work)
    search = os.pathsep.join(prefixes)
    environment = {**os.environ, "AMENT_PREFIX_PATH": search, "CMAKE_PREFIX_PATH": search}
    if has_ros_installation():  # pip's build isolation hides ROS's Python packages
        version = f"python{sys.version_info.major}.{sys.version_info.minor}"
        folders = [f"{prefix}/lib/{version}/site-packages" for prefix in prefixes]
        environment["PYTHONPATH"] = os.pathsep.join([os.environ.get("PYTHONPATH", ""), *folders])
    settings = {
        "PACKAGE": name,
        "DEPENDS": depends,
        "BUILD_TESTING": "OFF",
        "CMAKE_BUILD_TYPE": "MinSizeRel",
        "CMAKE_INSTALL_PREFIX": staged,
        "Python3_EXECUTABLE": sys.executable,
    }
    build = str(work / "build")
    for command in (
        ["-S", str(work), "-B", build, *(f"-D{key}={value}" for key, value in settings.items())],
        ["--build", build, "--parallel", str(os.cpu_count() or 1)],
        ["--install", build, "--strip"],
    ):
        subprocess.run(["cmake", *command], check=True, env=environment)
