"""One open page. It is sent the next state or image only once it has shown the last."""

import asyncio
import contextlib
import threading
from collections import deque

import msgspec
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from robot_io.errors import InputError, StationError
from robot_io.ipc.sockets import Message
from robot_io.nodes.console.state import ConsoleState, Order

OLDEST_JOG = 0.5
OLDEST_ORDER = 3.0
"""Seconds by which a page's view may be behind. What a stalled network delivers late is void."""
MOST_ORDERS = 4
_NEVER_LATE = ("disable", "label")
_MOST_REPLIES = 64
_LONGEST_REASON = 500

_decode = msgspec.json.Decoder(Order).decode


class Client:
    """Serves one WebSocket, on the server's event loop. Orders are obeyed on other threads."""

    def __init__(self, connection: ServerConnection, shared: ConsoleState) -> None:
        self._connection = connection
        self._shared = shared
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()
        self._new_images = asyncio.Event()
        self._new_jog = asyncio.Event()
        self._new_reply = asyncio.Event()
        self._orders: asyncio.Queue[Order] = asyncio.Queue(MOST_ORDERS)
        self._replies: deque[Message] = deque(maxlen=_MOST_REPLIES)
        self._refusals: list[str] = []
        self._state_wanted = True
        self._rows: dict[str, Message] | None = None
        self._unshown: set[str] = set()
        self._stamps: dict[str, int] = {}
        self._jog: Order | None = None
        self._stopping = threading.Semaphore(MOST_ORDERS)

    def nudge(self) -> None:
        self._changed.set()

    async def run(self) -> None:
        jobs = (self._show, self._show_images, self._send_replies, self._work, self._pass_jogs)
        tasks = [asyncio.create_task(job()) for job in jobs]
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
            self._refuse(f"The console did not understand that: {error}.")
            return
        if order.id:
            self._reply({"type": "received", "id": order.id})
        behind = self._shared.now() - order.time
        if order.do == "estop":  # it waits behind nothing, and voids what it overtakes
            self._shared.stop_pressed = self._shared.now()
            if self._stopping.acquire(blocking=False):
                threading.Thread(target=self._stop, args=(order,), daemon=True).start()
        elif order.do == "seen":
            self._state_wanted = True
        elif order.do == "shown":
            self._unshown.discard(order.device)
        elif order.do == "jog":
            self._receive_jog(order, behind)
        elif order.do not in _NEVER_LATE and not 0 <= behind <= OLDEST_ORDER:
            self._finish(order, "That came too late, and was not done. Is the network slow?")
        elif self._orders.full():
            self._finish(order, "The station is busy. Try again.")
        else:
            self._orders.put_nowait(order)

    def _receive_jog(self, jog: Order, behind: float) -> None:
        is_in_time = 0 <= behind <= OLDEST_JOG
        if any(jog.axes) and not is_in_time:
            self._refuse(
                f"This page is more than {OLDEST_JOG:g} s behind the robot, which is too slow to "
                "jog. The network has too much delay, or the browser's computer is overloaded."
            )
        self._jog = jog if is_in_time else _halted(jog)
        self._new_jog.set()

    async def _show(self) -> None:
        shared = self._shared
        with contextlib.suppress(ConnectionClosed):
            await self._send(shared.hello)
            while await self._changed.wait():
                self._changed.clear()
                if self._state_wanted and shared.state:
                    refusals = self._refusals
                    self._refusals = []
                    self._state_wanted = False
                    await self._send({**shared.state, "refusals": refusals, **self._episodes()})
                self._new_images.set()

    async def _show_images(self) -> None:
        """Apart from the states, which must not wait for an encoder that gives way to control."""
        with contextlib.suppress(ConnectionClosed):
            while await self._new_images.wait():
                self._new_images.clear()
                for camera, image in self._shared.images.items():
                    if camera in self._unshown or self._stamps.get(camera) == image.stamp:
                        continue
                    self._unshown.add(camera)
                    self._stamps[camera] = image.stamp
                    encoding = asyncio.wrap_future(self._shared.jpeg(camera, image))
                    jpeg = await asyncio.shield(encoding)  # other pages may be waiting for it too
                    await self._connection.send(camera.encode() + b"\n" + jpeg)

    def _episodes(self) -> Message:
        """The rows that have changed, and the order of all of them if that has."""
        index = self._shared.index
        if index is None or index.rows is self._rows:
            return {}
        shown = self._rows
        rows = self._rows = index.rows
        changes: Message = {
            "rows": [row for name, row in rows.items() if shown is None or shown.get(name) != row]
        }
        if shown is None or list(shown) != list(rows):
            changes["names"] = list(rows)
        return {"episodes": {**changes, "good": index.good}}

    async def _send_replies(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            while await self._new_reply.wait():
                self._new_reply.clear()
                while self._replies:
                    await self._send(self._replies.popleft())

    async def _work(self) -> None:
        while True:
            await asyncio.to_thread(self._obey, await self._orders.get())

    async def _pass_jogs(self) -> None:
        """Only the newest counts."""
        while await self._new_jog.wait():
            self._new_jog.clear()
            jog = self._jog
            if jog is None:
                continue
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
        error = ""
        try:
            self._shared.obey(order)
        except (InputError, StationError) as refusal:
            error = str(refusal).encode(errors="replace").decode()
        with contextlib.suppress(RuntimeError):  # the loop has been closed
            self._loop.call_soon_threadsafe(self._finish, order, error)

    def _finish(self, order: Order, error: str) -> None:
        if order.id:
            self._reply({"type": "done", "id": order.id, "error": error[:_LONGEST_REASON]})
        elif error:
            self._refuse(error)

    def _reply(self, message: Message) -> None:
        self._replies.append(message)
        self._new_reply.set()

    def _refuse(self, reason: str) -> None:
        self._refusals = [*self._refusals[-2:], reason[:_LONGEST_REASON]]


def _halted(jog: Order) -> Order:
    return msgspec.structs.replace(jog, axes=[0.0] * len(jog.axes), target=None)
