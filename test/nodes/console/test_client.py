"""What a page asked for before a stop must not undo it."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from robot_io.nodes.base.plan import Plan
from robot_io.nodes.console.client import Client
from robot_io.nodes.console.state import ConsoleState
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock


class Page:
    """Its orders arrive together, as after a stall of the network."""

    def __init__(self, orders, seen, done):
        self._orders = orders
        self._seen = seen
        self._done = done

    async def send(self, *_, **__):
        pass

    async def __aiter__(self):
        for do in (*self._orders, "stop_policy"):
            yield json.dumps({"do": do, "time": self._seen})
        while "stop_policy" not in self._done:
            await asyncio.sleep(0.001)


@pytest.mark.parametrize(
    ("orders", "stopped", "obeyed"),
    [
        (["estop", "reset", "enable", "hand_back"], -9, set()),
        (["reset", "enable", "start_policy"], 0.001, set()),  # by another, and not yet shown
        (["reset", "enable"], -0.001, {"reset", "enable"}),
    ],
)
def test_only_a_page_that_has_shown_a_stop_can_end_it(blind_so101, orders, stopped, obeyed):
    done = []
    acts = {do: lambda *_, do=do: done.append(do) for do in (*orders, "stop_policy")}
    shared = ConsoleState(Plan(station=load_station(str(blind_so101))), SimpleNamespace(**acts))
    seen = clock.now() / clock.SECOND - 0.01
    shared.state = {"stopped": seen + stopped}
    asyncio.run(asyncio.wait_for(Client(Page(orders, seen, done), shared).run(), 30))
    assert set(done) - {"estop", "stop_policy"} == obeyed
