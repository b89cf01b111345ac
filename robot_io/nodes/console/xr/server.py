"""Serves the console on the headset's port, with the page at /xr."""

from importlib.resources import files

import msgspec
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from robot_io.ipc.sockets import Message
from robot_io.launch_args.console_address import ConsoleAddress
from robot_io.nodes.console.client import Client
from robot_io.nodes.console.server import ConsoleServer
from robot_io.nodes.console.state import ConsoleState
from robot_io.nodes.console.xr.messages import ClockReply, TrackingFrame
from robot_io.nodes.console.xr.receiver import Page, Receiver
from robot_io.timing.clock import nanoseconds


class _Heading(msgspec.Struct):
    """As much of a message as tells its kind."""

    do: str = ""


_decode_heading = msgspec.json.Decoder(_Heading).decode
_decode = msgspec.json.Decoder(TrackingFrame | ClockReply).decode


class HeadsetClient(Client):
    """A page that may also send poses."""

    def __init__(
        self, connection: ServerConnection, shared: ConsoleState, receiver: Receiver
    ) -> None:
        super().__init__(connection, shared)
        self._receiver = receiver
        self._page = Page()

    def _receive(self, message: str | bytes) -> None:
        arrival = nanoseconds(self._shared.now())
        try:
            if _decode_heading(message).do in ("frame", "clock"):
                self._receiver.put(self._page, _decode(message), arrival)
                return
        except (msgspec.MsgspecError, RecursionError) as error:
            self._refuse(f"The console did not understand that: {error}.")
            return
        super()._receive(message)

    async def _send(self, message: Message) -> None:
        """A state also tells this page how it stands itself."""
        if message["type"] == "state":
            inputs = self._receiver.inputs.items()
            own = [name for name, publisher in inputs if publisher.page is self._page]
            message = {**message, "own_inputs": own, "synchronized": self._page.is_synchronized}
        await super()._send(message)


class HeadsetServer(ConsoleServer):
    """It has the console's own page too, for a phone that has no WebXR."""

    def __init__(self, address: ConsoleAddress, shared: ConsoleState, receiver: Receiver) -> None:
        self._receiver = receiver
        super().__init__(address, shared)
        self._files |= {
            f"/{f.name}": f.read_bytes() for f in (files(__package__) / "page").iterdir()
        }

    async def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        path, mark, query = request.path.partition("?")
        if path == "/xr":
            request = Request(f"/xr.html{mark}{query}", request.headers)
        return await super()._answer(connection, request)

    def _client_for(self, connection: ServerConnection) -> Client:
        return HeadsetClient(connection, self._shared, self._receiver)
