"""Whether each robot that a hand can move is on the port that the station gives it."""

from pathlib import Path

from robot_io.bringup.guide.bench import AGAIN, Bench
from robot_io.bringup.guide.reader import Reader
from robot_io.bringup.guide.robot_model import DEGREE, joints_of
from robot_io.bringup.guide.wording import what_is
from robot_io.station.spec.station import ConnectionPlan
from robot_io_drivers.serial_link import stable_path

_ASKED = 30 * DEGREE
_MIN_MOVE = 10 * DEGREE
_TRIES = 2


def check_ports(bench: Bench, described: dict[str, ConnectionPlan]) -> list[Reader]:
    """Returns the readers whose port is right. It is never resumed: a replug can swap ports.

    `described` has each connection with its addresses, which a rehearsal hides from its driver.
    """
    readers = [reader for reader in bench.readers if reader.by_hand]
    if len(readers) < 2:
        return readers
    answering: dict[str, Reader] = {}
    for reader in readers:
        with bench.journal.step(f"{reader.host}: port") as step:
            moved = _find_moved(bench, reader, readers)
            if moved is None:
                step.problems.append(
                    f"Nothing read the move of {reader.host}. Turn one joint by a hand's width, "
                    "and leave it there. If you did, its port is another robot's: see `robot-io "
                    f"scan`. {AGAIN}"
                )
                continue
            answering[reader.host] = moved
            if moved is not reader:
                step.problems.append(
                    f"The ports are swapped: you moved {reader.host}, and {moved.host} read it. "
                    + _swap_addresses(bench, reader, moved, described)
                )
    return [reader for reader in readers if answering.get(reader.host) is reader]


def _find_moved(bench: Bench, asked: Reader, readers: list[Reader]) -> Reader | None:
    device = asked.by_hand[0]
    joint = bench.robot.limbs(device)[0].joints[0]
    request = (
        f"Take hold of {what_is(device)}, and turn the joint nearest its base, either way, by "
        f"about {joint.show(_ASKED * joint.scale)}. Leave it there, and touch no other robot."
    )
    for _ in range(_TRIES):
        before = {d.name: bench.read_joints(d) for reader in readers for d in reader.by_hand}
        bench.owner.turn_any_way(device, joint, _ASKED * joint.scale, request)
        moved = [reader for reader in readers if _largest_move(bench, reader, before) > _MIN_MOVE]
        if len(moved) == 1:
            return moved[0]
        bench.owner.dialogue.tell(f"{'More than one' if moved else 'No'} robot moved. Once more:")
    return None


def _largest_move(bench: Bench, reader: Reader, before: dict[str, dict[str, float]]) -> float:
    moves = []
    for device in reader.by_hand:
        now = bench.read_joints(device)
        moves += [j.angle(now[j.name] - before[device.name][j.name]) for j in joints_of(device)]
    return max(map(abs, moves))


def _swap_addresses(
    bench: Bench, reader: Reader, other: Reader, described: dict[str, ConnectionPlan]
) -> str:
    """Swaps their addresses in the station file, and returns advice. Doing so a second time, from
    the other side, changes nothing."""
    blocks = [described[each.host].options[each.host] for each in (reader, other)]
    keys = [key for key in reader.kind.addresses if all(block.get(key) for block in blocks)]
    hosts = [reader.host, other.host]
    earlier = {
        host
        for finding in bench.folder.progress.findings
        if finding.key[-1] in keys and finding.is_correction and finding.basis.keys() & set(hosts)
        for host in finding.basis
    }
    if reader.kind is not other.kind or not keys or earlier - set(hosts):
        return f"Exchange their two cables, or their ports in the station file. {AGAIN}"
    why = f"The ports of {reader.host} and {other.host} were swapped."
    for host, block in zip(hosts, reversed(blocks), strict=True):
        for key in keys:
            address = block[key]
            if key == "port":
                address = str(stable_path(Path(address)))
            bench.folder.set(["devices", host, "hardware", key], address, why, hosts)
    return f"{bench.folder.station} now has them the right way round. Run the same command again."
