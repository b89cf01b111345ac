"""The commands of an episode, as they came into force."""

from collections import deque
from collections.abc import Iterator

from robot_io.hal.commands import JointCommand
from robot_io.recording.read.episode import Episode
from robot_io.safety.admission import DEFAULT_TIMEOUT, is_stream
from robot_io.timing.clock import NEVER, nanoseconds


def commands_of(episode: Episode) -> Iterator[tuple[str, JointCommand]]:
    """Each with its device, stamped from the episode's start and in that order.

    Refused and superseded ones are left out. A stream that ends is released, before its watchdog
    would have run out.
    """
    devices = {t: role["device"] for t, role in episode.roles.items() if t.endswith("/command")}
    length = episode.end - episode.start
    planned: dict[str, deque[JointCommand]] = {}

    def due(now: int) -> Iterator[tuple[str, JointCommand]]:
        while ready := [
            (q[0].stamp, name) for name, q in planned.items() if q and q[0].stamp < now
        ]:
            device = min(ready)[1]
            command = planned[device].popleft()
            if 0 <= command.stamp <= length or (command.release and command.stamp > length):
                yield device, command

    for time, topic, command in episode.samples(devices):
        yield from due(time - episode.start)
        command.stamp -= episode.start
        if command.mode == "dropped" or command.stamp > length:
            continue
        if command.stamp < 0 and not is_stream(command):
            command.stamp = 0  # a goal that is still in force
        queue = planned.setdefault(devices[topic], deque())
        while queue and (queue[-1].stamp >= command.stamp or queue[-1].release):
            queue.pop()
        queue.append(command)
        if is_stream(command):
            silence = nanoseconds(max(DEFAULT_TIMEOUT / 2, 2 * command.period))
            queue.append(JointCommand(stamp=command.stamp + silence, release=True))
    yield from due(NEVER)
