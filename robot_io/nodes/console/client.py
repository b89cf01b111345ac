"""One open page. It is sent the next state or image only once it has shown the last."""

import asyncio
import contextlib
import threading

import msgspec
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from robot_io.errors import InputError, StationError
from robot_io.ipc.sockets import Message
from robot_io.nodes.console.state import ConsoleState, Order
from robot_io.timing import clock

OLDEST_JOG = 0.5
OLDEST_ORDER = 3.0
"""Seconds by which a page's view may be behind. What a stalled network delivers late is void."""
MOST_ORDERS = 4

_decode = msgspec.json.Decoder(Order).decode


class Client:
    """Serves one WebSocket."""

    def __init__(self, connection: ServerConnection, shared: ConsoleState) -> None:
        self._connection = connection
        self._shared = shared
        self._news = asyncio.Event()
        self._new_jog = asyncio.Event()
        self._orders: asyncio.Queue[Order] = asyncio.Queue(MOST_ORDERS)
        self._refusals: list[str] = []
        self._state_wanted = True
        self._index_version = -1
        self._unshown: set[str] = set()
        self._stamps: dict[str, int] = {}
        self._jog: Order | None = None
        self._stopping = threading.Semaphore(MOST_ORDERS)

    def nudge(self) -> None:
        self._news.set()

    async def run(self) -> None:
        tasks = [asyncio.create_task(job()) for job in (self._show, self._work, self._pass_jogs)]
        try:
            with contextlib.suppress(ConnectionClosed):
                async for message in self._connection:
                    self._receive(message)
                    await asyncio.sleep(0)  # a flood from one page must not shut out the others
        finally:
            for task in tasks:
                task.cancel()
            if self._jog:
                await asyncio.to_thread(self._obey, _halted(self._jog))

    def _receive(self, message: str | bytes) -> None:
        try:
            order = _decode(message)
        except (msgspec.MsgspecError, RecursionError) as error:
            return self._refuse(f"The console did not understand that: {error}.")
        behind = clock.now() / clock.SECOND - order.time
        if order.do == "estop":  # it waits behind nothing, and voids what it overtakes
            self._shared.stop_pressed = clock.now() / clock.SECOND
            if self._stopping.acquire(blocking=False):
                threading.Thread(target=self._stop, args=(order,), daemon=True).start()
        elif order.do == "seen":
            self._state_wanted = True
        elif order.do == "shown":
            self._unshown.discard(order.device)
        elif order.do == "jog":
            self._jog = order if 0 <= behind <= OLDEST_JOG else _halted(order)
            self._new_jog.set()
        elif order.do != "disable" and not 0 <= behind <= OLDEST_ORDER:
            self._refuse("That came too late, and was not done. Is the network slow?")
        elif self._orders.full():
            self._refuse("The station is busy. Try again.")
        else:
            self._orders.put_nowait(order)

    async def _show(self) -> None:
        shared = self._shared
        with contextlib.suppress(ConnectionClosed):
            await self._send(shared.hello)
            while await self._news.wait():
                self._news.clear()
                if self._state_wanted and shared.state:
                    refusals = self._refusals
                    self._refusals = []
                    self._state_wanted = False
                    await self._send({**shared.state, "refusals": refusals, **self._episodes()})
                for camera, image in shared.images.items():
                    if camera not in self._unshown and self._stamps.get(camera) != image.stamp:
                        self._unshown.add(camera)
                        self._stamps[camera] = image.stamp
                        data = await asyncio.to_thread(shared.jpeg, camera, image)
                        await self._connection.send(camera.encode() + b"\n" + data)

    def _episodes(self) -> Message:
        collection = self._shared.collection
        if collection is None or collection.index.version == self._index_version:
            return {}
        self._index_version = collection.index.version
        return {"episodes": collection.index.rows()}

    async def _work(self) -> None:
        while order := await self._orders.get():
            await asyncio.to_thread(self._obey, order)

    async def _pass_jogs(self) -> None:
        """Only the newest counts."""
        while await self._new_jog.wait() and (jog := self._jog):
            self._new_jog.clear()
            await asyncio.to_thread(self._obey, jog)
            if self._jog is jog and not any(jog.axes):
                self._jog = None

    async def _send(self, message: Message) -> None:
        await self._connection.send(msgspec.json.encode(message), text=True)

    def _stop(self, order: Order) -> None:
        try:
            self._obey(order)
        finally:
            self._stopping.release()

    def _obey(self, order: Order) -> None:
        try:
            self._shared.obey(order)
        except (InputError, StationError) as refusal:
            self._refuse(str(refusal))

    def _refuse(self, reason: str) -> None:
        self._refusals = [*self._refusals[-2:], reason[:500]]


def _halted(jog: Order) -> Order:
    return msgspec.structs.replace(jog, axes=[0.0] * len(jog.axes))
