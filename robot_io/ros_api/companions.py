"""What the coordinator offers RViz and MoveIt: the description, and the programs beside it."""

import contextlib
import importlib.util
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

import yaml
from std_msgs.msg import String

from robot_io.ipc.parent import tethered
from robot_io.ipc.python import module_command
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.base.plan import Plan
from robot_io.ros_api.read_description import LATCHED
from robot_io.transport import streams


def add_companions(stack: contextlib.ExitStack, node: Any, plan: Plan, run: RunFolder) -> None:
    description = plan.station.description
    if description.urdf:
        publisher = node.create_publisher(String, "robot_description", LATCHED)
        publisher.publish(String(data=description.urdf))
    if description.state_publisher:
        stack.enter_context(_running("robot_state_publisher", _state_publisher(plan, run)))
    movable = any(device.kind != "legs" for device in plan.station.actuated)
    if movable and importlib.util.find_spec("control_msgs"):
        server = module_command("robot_io.ros_api.trajectory_server", str(run.path))
        stack.enter_context(_running("The FollowJointTrajectory server", server))


def _state_publisher(plan: Plan, run: RunFolder) -> list[str]:
    description = plan.station.description
    file = run.path / "robot_state_publisher.yaml"
    parameters = {
        "robot_description": description.urdf,
        "publish_frequency": float(streams.JOINT_STATES.rate),
    }
    file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
    remaps = ("-r", f"__ns:=/{plan.namespace}", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static")
    quiet = ("--log-level", "warn")
    return [description.state_publisher, "--ros-args", "--params-file", str(file), *remaps, *quiet]


@contextlib.contextmanager
def _running(name: str, command: list[str]) -> Iterator[None]:
    """Runs a program. Safety does not depend on it, so its end is only reported."""
    # In a session of its own, since Ctrl-C would end it before the station has stopped.
    process = subprocess.Popen(tethered(command), start_new_session=True)
    ending = threading.Event()

    def watch() -> None:
        status = process.wait()
        if not ending.is_set():
            print(f"[warning] {name} ended with status {status}.", file=sys.stderr)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ending.set()
        process.terminate()
        try:
            process.wait(0.5)
        except subprocess.TimeoutExpired:
            process.kill()
