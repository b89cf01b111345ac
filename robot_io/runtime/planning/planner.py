"""Checks everything that can be checked before anything moves, and makes the run's plan."""

import shutil
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from robot_io.errors import InputError
from robot_io.files.paths import expand_path
from robot_io.ipc.operator import CONSOLE, POLICY, SYNCHRONIZER
from robot_io.ipc.run_folder import SHARED_MEMORY
from robot_io.launch_args.arguments import Arguments
from robot_io.launch_args.console_address import ConsoleAddress, choose_address
from robot_io.nodes.base.plan import Plan
from robot_io.recording.format.folders import check_ready
from robot_io.recording.write import provenance
from robot_io.runtime.planning.headset import headset_address, with_xr_inputs
from robot_io.runtime.planning.placing import checked_key, placed, terms_of
from robot_io.runtime.planning.remotes import remote_of
from robot_io.runtime.planning.staging import staged
from robot_io.station.resolve.load import load_station
from robot_io.station.resolve.ros_robot import check_names
from robot_io.station.resolve.task_file import with_task
from robot_io.station.spec.station import Station
from robot_io.teleop.stop_buttons import require_read
from robot_io.timing.clock import wall_offset
from robot_io.transport import streams
from robot_io.transport.ros import discovery

TELEOP_FOLDER = "episodes"
_PER_NODE = 3 << 20  # DDS, iceoryx2's bookkeeping and the heartbeats


def make_plan(
    arguments: Arguments, station: Station | None = None, ledger: Path | None = None
) -> Plan:
    """`ledger` is the file of releases to go by, in place of the user's."""
    station = station or load_station(arguments.station, arguments.backend)
    station, task = with_task(station, arguments.task)
    station = with_xr_inputs(station, arguments)
    lockstep = arguments.clock == "lockstep"
    if lockstep and (station.on_hardware or station.emulated or station.stop_button):
        raise InputError(
            "clock: lockstep is for a simulated station with no stop button. Use clock:=real."
        )
    check_names(station, arguments.namespace)
    require_read(station, arguments.teleop)
    time_offset = 0 if lockstep else wall_offset()
    metadata: dict[str, Any] = {
        "task": provenance.storable(task),
        "outcome": "unknown",
        "notes": "",
        "seed": arguments.seed,
        "clock": arguments.clock,
        "namespace": arguments.namespace,
        "time_offset": time_offset,
    }
    hosts = placed(station, arguments).hosts
    here = arguments.host
    elsewhere = {n for n in (POLICY, SYNCHRONIZER, CONSOLE) if hosts.of(n) not in ("", here)}
    manifest = ""
    record = ""
    cartesian = False
    policy = None
    if arguments.policy:
        from robot_io.policy.loading import load_policy
        from robot_io.policy.source import find_manifest, read_manifest
        from robot_io.policy.weights import weights_checksum

        path = find_manifest(arguments.policy)
        manifest = str(path)
        document = read_manifest(path)
        if POLICY in elsewhere:  # it is only checked here, where there may be no GPU
            document.data.pop("providers", None)
        policy = load_policy(document, station, arguments.backend)
        policy.engine.close()
        station = policy.needs.station
        cartesian = policy.cartesian
        metadata |= {"policy": provenance.storable(manifest), "policy_sha256": policy.sha256()}
        metadata["policy_weights"] = weights_checksum(policy)
        metadata["shadow"] = arguments.shadow
    elif arguments.shadow:
        raise InputError("shadow: this needs a policy to run. Add policy:=MANIFEST.")
    station = staged(placed(station, arguments), arguments, policy, ledger)
    if not lockstep and (variable := discovery.opened_by()):
        note = f"{variable} opens the ROS graph: whoever can reach it can command the robot."
        station = replace(station, notes=(*station.notes, note))
    if station.stage.name:
        metadata |= {"stage": station.stage.name, "stage_lifted": station.stage.lifted}
    if arguments.record or arguments.teleop:
        folder = expand_path(arguments.record or TELEOP_FOLDER)
        if arguments.record and SYNCHRONIZER not in elsewhere:  # else it may never be needed
            check_ready(folder, station.recording.min_free)
        provenance.check_definitions(station)
        metadata |= provenance.describe_station(station)
        packed = manifest.lower().endswith(".onnx")  # too large for each bag; its hash names it
        metadata["files"] = provenance.gather_files(station, "" if packed else manifest)
        record = str(folder)
    return Plan(
        station=station,
        policy=manifest,
        shadow=arguments.shadow,
        cartesian=cartesian or arguments.teleop,
        teleop=arguments.teleop,
        console=_console_address(arguments, CONSOLE in elsewhere),
        xr=headset_address(station, arguments, CONSOLE in elsewhere),
        remote=remote_of(station),
        episodes=arguments.episodes,
        pause=arguments.pause,
        between=arguments.between,
        record=record,
        namespace=arguments.namespace,
        lockstep=lockstep,
        transport="ros" if arguments.transport == "ros" else "shm",
        enable=not station.on_hardware if arguments.enable is None else arguments.enable,
        duration=arguments.duration,
        seed=arguments.seed,
        time_offset=time_offset,
        metadata=metadata,
        host=here if hosts.computers else "",
        key=checked_key(station, arguments) if hosts.computers else "",
        terms=terms_of(station, arguments, policy) if hosts.computers else {},
        shares_graph=not discovery.is_local(),
    )


def _console_address(arguments: Arguments, is_elsewhere: bool) -> ConsoleAddress | None:
    lockstep = arguments.clock == "lockstep"
    wanted = arguments.console or ("on" if arguments.teleop and not lockstep else "off")
    if wanted == "off":
        return None
    if lockstep:
        raise InputError("console: a page needs real time. Use clock:=real, or console:=off.")
    if is_elsewhere:
        return ConsoleAddress("", 0)
    files = (
        file and str(expand_path(file)) for file in (arguments.console_cert, arguments.console_key)
    )
    return choose_address(wanted, *files)


def check_shared_memory(plan: Plan) -> None:
    """Segments are sparse: without this, a full /dev/shm kills a node later, with SIGBUS."""
    station = plan.station
    needed = _PER_NODE * len(plan.local_nodes)
    if plan.transport == "shm":
        used = [s for device in station.devices.values() for s in streams.measured_by(device)]
        used += [
            f(d)
            for d in station.actuated
            for f in (streams.command, streams.requested, streams.sent)
        ]
        used += [
            f(station.devices[arm])
            for arm in station.teleop.tools
            for f in (streams.tool_command, streams.tool_requested, streams.tool_pose)
        ]
        needed += sum(stream.shared_memory for stream in used)
    free = shutil.disk_usage(SHARED_MEMORY).free
    if free < needed:
        raise InputError(
            f"{SHARED_MEMORY} has {free >> 20} MiB free, and the station needs {needed >> 20} MiB. "
            "Enlarge it (in Docker: --shm-size=1g), or use transport:=ros."
        )
