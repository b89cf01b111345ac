"""What a page is answered, and what is done of its orders when they come late."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from robot_io.nodes.base.plan import Plan
from robot_io.nodes.console.client import Client
from robot_io.nodes.console.live import LiveState
from robot_io.station.resolve.load import load_station
from robot_io.timing.clock import SECOND

NOW = 100.0
LAST = 99


class Page:
    """Its orders arrive together, as after a stall of the network."""

    def __init__(self, orders):
        self._orders = orders
        self.replies = []

    async def send(self, message, **_):
        self.replies.append(json.loads(message))

    async def __aiter__(self):
        for order in (*self._orders, {"do": "disable", "id": LAST}):
            yield json.dumps(order)
            await asyncio.sleep(0.001)
        while not any(reply["type"] == "done" and reply["id"] == LAST for reply in self.replies):
            await asyncio.sleep(0.001)


@pytest.fixture(scope="module")
def serve():
    plan = Plan(station=load_station("so101"))

    def serve(orders, **state):
        """Returns what the operator was asked, the replies, and the refusals for the next state."""
        done = []
        names = ("estop", "reset", "enable", "disable", "hand_back", "start_policy")
        acts = {name: lambda *_, name=name: done.append(name) for name in names}
        operator = SimpleNamespace(
            now=lambda: NOW * SECOND, request=lambda _, asked, *__: done.append(asked), **acts
        )
        shared = LiveState(plan, operator)
        shared.state = state
        page = Page(orders)

        async def run():
            client = Client(page, shared)
            await asyncio.wait_for(client.run(), 30)
            return client._refusals

        refusals = asyncio.run(run())
        return [item for item in done if item not in ("estop", "disable")], page.replies, refusals

    return serve


@pytest.mark.parametrize(
    ("orders", "stopped", "obeyed"),
    [
        (["estop", "reset", "enable", "home"], -9, []),
        (["reset", "hand_back", "start_policy"], 0.001, []),  # by another, and not yet shown
        (["reset", "enable"], -0.001, ["reset", "enable"]),
    ],
)
def test_only_a_page_that_has_shown_a_stop_can_end_it(serve, orders, stopped, obeyed):
    seen = NOW - 0.01
    done, _, _ = serve([{"do": do, "time": seen} for do in orders], stopped=seen + stopped)
    assert done == obeyed


def test_an_order_is_acknowledged_and_then_answered(serve):
    orders = [{"do": "enable", "id": 1, "time": NOW}, {"do": "reset", "id": 2, "time": NOW - 4}]
    done, replies, _ = serve(orders)
    first, second = ([r for r in replies if r.get("id") == number] for number in (1, 2))
    assert first == [{"type": "received", "id": 1}, {"type": "done", "id": 1, "error": ""}]
    assert "too late" in second[1]["error"] and done == ["enable"]


def test_a_jog_over_a_slow_link_moves_nothing_and_says_why(serve):
    jog = {"do": "jog", "device": "arm", "axes": [1] * 7, "target": [0, 0, 0], "time": NOW - 0.56}
    done, _, refusals = serve([jog])
    assert done and all(not any(asked["axes"]) and not asked["target"] for asked in done)
    assert "too slow to jog" in refusals[0]
