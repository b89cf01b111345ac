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
    arguments = [argument for argument in DESCRIPTIONS if argument != "policy" or name != "station"]
    declared = [
        DeclareLaunchArgument(
            a, default_value=None if a in required else "", description=DESCRIPTIONS[a]
        )
        for a in arguments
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
    beside = (
        prefix / "bin/robot-io" for prefix in list(Path(os.path.abspath(launch_file)).parents)[3:4]
    )
    return str(
        next((path for path in beside if path.is_file()), shutil.which("robot-io") or "robot-io")
    )


def _report(event: Any, context: Any) -> None:
    if event.returncode:  # only an error makes `ros2 launch` itself exit with a failure
        raise RuntimeError(f"robot_io ended with status {event.returncode}; the cause is above")
