"""Serves the page and its WebSocket, on a thread of its own."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from importlib.resources import files
from urllib.parse import parse_qsl

from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from robot_io.errors import InputError
from robot_io.launch_args.console_address import ConsoleAddress, listening_socket, tls_context
from robot_io.nodes.console.access import refusal
from robot_io.nodes.console.client import Client
from robot_io.nodes.console.state import ConsoleState

MOST_CLIENTS = 16
LARGEST_MESSAGE = 128 << 10
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_LONGEST_READ = 300  # seconds, for a long episode to be opened
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",  # another site's <img> sends no Origin
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Connection": "close",
}


class ConsoleServer:
    """The console's HTTP and WebSocket server."""

    def __init__(self, address: ConsoleAddress, shared: ConsoleState) -> None:
        self._address = address
        self._shared = shared
        self._files = {
            f"/{f.name}": f.read_bytes() for f in (files(__package__) / "page").iterdir()
        }
        self._readers = ThreadPoolExecutor(MOST_CLIENTS)  # so that no order waits for a file
        self._tls = tls_context(address.certificate, address.key) if address.certificate else None
        self._socket = listening_socket(address.host, address.port)
        self._loop = asyncio.new_event_loop()
        self.clients: set[Client] = set()
        logging.getLogger("websockets.server").disabled = True  # a closed tab is no news
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    def announce(self) -> None:
        """Tells the clients, from any thread, that the shared state has changed."""
        self._loop.call_soon_threadsafe(self._nudge)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._server.close)
        self._readers.shutdown(wait=False, cancel_futures=True)

    def _nudge(self) -> None:
        for client in self.clients:
            client.nudge()

    async def _start(self) -> None:
        self._server = await serve(
            self._serve,
            sock=self._socket,
            ssl=self._tls,
            process_request=self._answer,
            compression=None,
            max_size=LARGEST_MESSAGE,
            open_timeout=_LONGEST_READ,
            ping_interval=5,
            close_timeout=1,
            server_header=None,
        )

    async def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        path, _, query = request.path.partition("?")
        path = self._shared.page if path == "/" else path
        hosts, origins = (request.headers.get_all(name) for name in ("Host", "Origin"))
        guarded = path not in self._files or path.endswith(".html")
        reason = refusal(self._address, hosts, origins, query if guarded else None)
        if reason:
            return _response(HTTPStatus.FORBIDDEN, reason.encode())
        if path in self._files:
            kind = _TYPES[path.rpartition(".")[2]]
            return _response(HTTPStatus.OK, self._files[path], f"{kind}; charset=utf-8")
        if path != "/socket":
            fields = dict(parse_qsl(query))
            return await self._loop.run_in_executor(self._readers, self._fetch, path, fields)
        if len(self.clients) >= MOST_CLIENTS:
            return _response(HTTPStatus.SERVICE_UNAVAILABLE, b"Too many pages are open.")
        return None

    def _fetch(self, path: str, query: dict[str, str]) -> Response:
        try:
            body, kind = self._shared.fetch(path, query)
        except InputError as error:
            return _response(HTTPStatus.NOT_FOUND, str(error).encode(errors="replace"))
        return _response(HTTPStatus.OK, body, kind)

    def _client_for(self, connection: ServerConnection) -> Client:
        return Client(connection, self._shared)

    async def _serve(self, connection: ServerConnection) -> None:
        client = self._client_for(connection)
        self.clients.add(client)
        try:
            await client.run()
        finally:
            self.clients.discard(client)


def _response(status: HTTPStatus, body: bytes, kind: str = "text/plain; charset=utf-8") -> Response:
    headers = {"Content-Type": kind, "Content-Length": str(len(body))}
    return Response(status.value, status.phrase, Headers({**headers, **_HEADERS}), body)
