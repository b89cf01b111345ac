"""Brings a station's arms to rest, and switches every device's torque off.

As with an enable, every node is asked whether it may take a step before any node takes it.
"""

from collections.abc import Callable

from robot_io.ipc.operator import Operator
from robot_io.ipc.sockets import Message

_POLL_PERIOD = 0.05


def relax(operator: Operator, sleep: Callable[[float], None], rest: bool = True) -> None:
    """Raises StationError, with the torque still on, if an arm does not reach its rest pose."""
    nodes = sorted(set(operator.devices.values()) & set(operator.safety_nodes))

    def ask_all(action: str, **details: int) -> list[Message]:
        return [operator.request(node, {"action": action, **details}) for node in nodes]

    def wait_until_still(at_rest: bool) -> None:
        while any(reply["moving"] for reply in ask_all("may_let_go", at_rest=at_rest)):
            sleep(_POLL_PERIOD)

    if rest:
        ask_all("may_rest")
    operator.disable()
    began = operator.now()  # a stop that comes while the arms brake outlasts this
    try:
        wait_until_still(at_rest=False)
        if rest:
            ask_all("rest", at=began)
            wait_until_still(at_rest=True)
    except BaseException:  # Ctrl-C too: the arms stop on their way, and hold
        operator.disable()
        raise
    ask_all("let_go")
