"""What the files in launch/ do. ROS's own Python runs this, so it needs only ROS."""

import os
import shutil
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction

from robot_io.launch_args.arguments import DESCRIPTIONS


def describe(name: str, launch_file: str) -> Any:
    required = ("station", "policy") if name == "policy" else ("station",)
    arguments = list(DESCRIPTIONS)
    if name == "station":
        arguments.remove("policy")
    declared = [
        DeclareLaunchArgument(
            argument,
            default_value=None if argument in required else "",
            description=DESCRIPTIONS[argument],
        )
        for argument in arguments
    ]

    def start(context: Any) -> list[Any]:
        given = context.launch_configurations
        values = {argument: given[argument] for argument in arguments}
        if not values["namespace"].startswith("/"):  # within a PushRosNamespace
            parts = (given.get("ros_namespace", "").strip("/"), values["namespace"])
            values["namespace"] = "/".join(filter(None, parts))
        words = [f"{argument}:={value}" for argument, value in values.items() if value]
        command = [_executable(launch_file), "launch", "--parent", str(os.getpid()), name, *words]
        return [
            ExecuteProcess(
                cmd=command, name="robot_io", output="screen", sigterm_timeout="6", on_exit=_report
            )
        ]

    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _executable(launch_file: str) -> str:
    """The one installed beside the launch file, whose interpreter has robot_io's libraries."""
    prefix = os.path.abspath(launch_file).rpartition("/share/robot_io/")[0]
    beside = Path(prefix, "bin/robot-io")
    if prefix and beside.is_file():
        return str(beside)
    return shutil.which("robot-io") or "robot-io"


def _report(event: Any, context: Any) -> None:
    if event.returncode:  # only an error makes `ros2 launch` itself exit with a failure
        raise RuntimeError(f"robot_io ended with status {event.returncode}; the cause is above")
