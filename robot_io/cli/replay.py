import math
from typing import TYPE_CHECKING, Any

import click

from robot_io.cli.output import json_option, namespace_option, print_json, printable
from robot_io.cli.topics import episode_option, units_option
from robot_io.errors import InputError, StationError
from robot_io.launch_args.arguments import split_words

if TYPE_CHECKING:
    from robot_io.api import Robot
    from robot_io.recording.read.episode import Episode
    from robot_io.station.spec.station import Station

_SETTLING = 0.4  # seconds
_MOST_SAG = 0.2  # radians
_APPROACH_TIMEOUT = 30.0
_POLL = 0.1


@click.command()
@click.argument("bag")
@click.argument("words", nargs=-1, metavar="[ARGUMENT:=VALUE]...")
@episode_option
@units_option
@namespace_option
@json_option
def replay(
    bag: str,
    words: tuple[str, ...],
    episode: int | None,
    units: str | None,
    namespace: str | None,
    as_json: bool,
) -> None:
    """Send the commands of a bag, or the actions of a LeRobot dataset, to a station through safety.

    It uses the station that is running, or given launch arguments such as station:=so101, starts
    one. Arms and grippers first move to where the episode began. Of a dataset it plays --episode,
    or else the first. The exit status is 3 if safety stopped it.
    """
    from robot_io import api
    from robot_io.datasets.episodes import open_episode
    from robot_io.datasets.locating import place_in_dataset, with_episode
    from robot_io.files.paths import expand_path
    from robot_io.recording.read.bag import Bag
    from robot_io.recording.read.opening import TopicMapping
    from robot_io.recording.replay.commands import commands_of

    arguments = split_words(words)
    if arguments and "station" not in arguments:
        raise InputError("station: this argument is required, such as station:=so101.")
    path = with_episode(expand_path(bag), episode)
    if place_in_dataset(path):
        mapping = TopicMapping(station=_station(arguments, namespace))
    else:
        mapping = TopicMapping()
        with Bag(path) as recorded:
            recorded.require_ours()
    with open_episode(path, mapping, units) as opened:
        # All of it is read before anything moves, so damage can't end a motion half way.
        devices = sorted({name for name, command in commands_of(opened) if not command.release})
        if not devices:
            raise InputError(f"{opened.path} holds no commands for joints.")
        if arguments:
            robot = api.start(arguments.pop("station"), **{"namespace": namespace, **arguments})
        else:
            robot = api.connect(namespace)
        with robot:
            _check_fit(robot, opened, devices)
            report = _play(robot, opened, devices)
    if as_json:
        print_json(report)
    else:
        click.echo(printable(report["message"]), err=not report["success"])
    raise SystemExit(0 if report["success"] else 3)


def _station(arguments: dict[str, str], namespace: str | None) -> "Station":
    """The one that will play a dataset. It gives the joints their devices and their units."""
    from robot_io.ipc.run_folder import RunFolder
    from robot_io.nodes.base.plan import Plan
    from robot_io.station.resolve.load import load_station

    if arguments:
        return load_station(arguments["station"])
    return Plan.load(RunFolder.find_one(namespace).plan).station


def _check_fit(robot: "Robot", episode: "Episode", devices: list[str]) -> None:
    for name in devices:
        joints = episode.metadata["devices"][name]["joints"]
        device = robot.devices.get(name)
        if not (device and device.actuated and set(device.joints) == set(joints)):
            raise InputError(
                f"{episode.path} commands {name} ({', '.join(joints)}), and the station has no "
                f"such device. It was recorded on {episode.metadata['station']}."
            )
    if (status := robot.status())["state"] != "active":
        raise StationError(f"The station is {status['state']}. Run `robot-io enable` first.")


def _play(robot: "Robot", episode: "Episode", devices: list[str]) -> dict[str, Any]:
    from robot_io.hal.commands import ARRAYS
    from robot_io.recording.replay.commands import commands_of

    sent = 0
    began = None
    try:
        _go_to_start(robot, episode, devices)
        began = robot.time
        for device, command in commands_of(episode):
            robot.sleep(max(began + command.stamp / 1e9 - robot.time, 0))
            if command.release:
                robot.release(device)
                continue
            arrays: dict[str, Any] = {
                field: {
                    n: v for n, v in zip(command.name, values, strict=True) if not math.isnan(v)
                }
                for field in ARRAYS
                if (values := getattr(command, field)) is not None
            }
            robot.command(device, period=command.period, **arrays)
            sent += 1
        _wait_until_free(robot, devices)
    except StationError as refusal:
        status = robot.status()
        cause = refusal if status["state"] == "active" else f"{status['state']}: {status['reason']}"
        return {"success": False, "commands": sent, "message": f"The replay was stopped. {cause}"}
    commands = "1 command" if sent == 1 else f"{sent} commands"
    message = f"Replayed {commands} in {robot.time - began:.1f} s."
    return {"success": True, "commands": sent, "message": message}


def _go_to_start(robot: "Robot", episode: "Episode", devices: list[str]) -> None:
    import numpy as np

    from robot_io.recording.read.frames import frames_of

    arms = [name for name in devices if robot.devices[name].kind in ("arm", "gripper")]
    starts = {
        name: dict(zip(first.name, first.position, strict=True))
        for name, first in next(frames_of(episode, 1000, arms), {}).items()
    }
    for name, start in starts.items():
        robot.command(name, position=start)
    _wait_until_free(robot, arms)
    soft = [n for n in starts if robot.devices[n].kind == "arm" and robot.devices[n].servos]
    for name in soft:  # it has sagged below its goal, so it is sent higher by as much
        state = robot.observe()[name]
        wanted = np.array([starts[name][joint] for joint in state.name])
        sag = (wanted - state.position).clip(-_MOST_SAG, _MOST_SAG)
        robot.command(name, position=wanted + sag)
    _wait_until_free(robot, soft)


def _wait_until_free(robot: "Robot", devices: list[str]) -> None:
    """A goal releases its device as its setpoint arrives. Soft servos arrive a little later."""
    is_soft = any(robot.devices[name].servos for name in devices)
    deadline = robot.time + _APPROACH_TIMEOUT
    while devices:
        robot.sleep(_POLL)  # the status is as old as the last heartbeat
        status = robot.status()
        if status["state"] != "active":
            raise StationError(status["reason"])
        devices = [name for name in devices if status["devices"][name]["owner"]]
        if devices and robot.time > deadline:
            raise StationError(f"{devices[0]} did not come to rest.")
    if is_soft:
        robot.sleep(_SETTLING)
