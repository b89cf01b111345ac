"""The commands of a bag, as they came into force."""

from collections import deque
from collections.abc import Iterator

from robot_io.hal.commands import JointCommand
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding
from robot_io.safety.admission import DEFAULT_TIMEOUT, is_stream
from robot_io.timing.clock import NEVER, nanoseconds


def commands_of(bag: Bag) -> Iterator[tuple[str, JointCommand]]:
    """Each with its device, stamped from the episode's start and in that order.

    Refused and superseded ones are left out. A stream that ends is released, before its watchdog
    would have run out.
    """
    decoding = Decoding(bag)
    roles = bag.metadata["sync"]["topics"]
    start = bag.metadata["start"] - decoding.offset
    length = bag.metadata.get("end", NEVER) - bag.metadata["start"]
    planned: dict[str, deque[JointCommand]] = {}

    def due(now: int) -> Iterator[tuple[str, JointCommand]]:
        while ready := [
            (q[0].stamp, name) for name, q in planned.items() if q and q[0].stamp < now
        ]:
            device = min(ready)[1]
            command = planned[device].popleft()
            if 0 <= command.stamp <= length or (command.release and command.stamp > length):
                yield device, command

    for message in bag.messages():
        if message.topic in roles and message.topic.endswith("/command"):
            yield from due(message.time - decoding.offset - start)
            command = decoding.sample(message)
            command.stamp -= start
            if command.mode == "dropped" or command.stamp > length:
                continue
            if command.stamp < 0 and not is_stream(command):
                command.stamp = 0  # a goal that is still in force
            queue = planned.setdefault(roles[message.topic]["device"], deque())
            while queue and (queue[-1].stamp >= command.stamp or queue[-1].release):
                queue.pop()
            queue.append(command)
            if is_stream(command):
                silence = nanoseconds(max(DEFAULT_TIMEOUT / 2, 2 * command.period))
                queue.append(JointCommand(stamp=command.stamp + silence, release=True))
    yield from due(NEVER)
