"""A real Chromium, a network that can stall, and a station that a busy computer can't upset."""

import asyncio
import contextlib
import io
import shutil
import threading
import time
from urllib.parse import urljoin

import av
import msgspec
from playwright.sync_api import expect, sync_playwright

import robot_io
from robot_io.ipc.operator import CONSOLE
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import InLockstep

expect.set_options(timeout=30_000)
DESKTOP = {"width": 1440, "height": 900}
TABLET_WIDE = {"width": 1024, "height": 700}
TABLET_TALL = {"width": 768, "height": 960}
"""The smallest common tablet, less its browser's bar."""


@contextlib.contextmanager
def chromium(webgl=True):
    """WebGL is drawn in software, which is costly, so tests that don't look at it go without."""
    path = shutil.which("chromium")
    assert path, "Run: sudo apt install chromium"
    arguments = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    arguments.append("--enable-unsafe-swiftshader" if webgl else "--disable-3d-apis")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=arguments)


@contextlib.contextmanager
def opened(browser, url, size=TABLET_WIDE, **options):
    """The page must throw nothing, and ask nothing of any other address."""
    page = browser.new_page(viewport=size, **options)
    errors = []
    fetched = []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("request", lambda request: fetched.append(request.url))
    try:
        page.goto(url)
        yield page
    finally:
        page.close()
        assert errors == []
    assert all(address.startswith(urljoin(url, "/")) for address in fetched)


def pixels(page, selector):
    """What is on the screen there, as RGB, and where its corner is on the page."""
    box = page.locator(selector).bounding_box()
    with av.open(io.BytesIO(page.screenshot(clip=box))) as file:
        image = next(file.decode(video=0)).to_ndarray(format="rgb24").astype(int)
    return image, (box["x"], box["y"])


class Network:
    """Stands between the browser and the console. It can be slow, or silent as a lost WLAN is."""

    def __init__(self, port):
        self.up = True
        self.delay = 0.0
        """Seconds, each way."""
        self.port = port
        self._writers = []
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        opening = asyncio.start_server(self._join, "127.0.0.1")
        server = asyncio.run_coroutine_threadsafe(opening, self._loop).result()
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"

    def lose_what_waits(self):
        """Breaks the connections that are open, so that what was sent on them never arrives."""

        async def abort():
            for writer in self._writers:
                writer.transport.abort()

        asyncio.run_coroutine_threadsafe(abort(), self._loop).result()

    async def _join(self, reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            answers, requests = await asyncio.open_connection("127.0.0.1", self.port)
            self._writers += [writer, requests]
            await asyncio.gather(self._carry(reader, requests), self._carry(answers, writer))

    async def _carry(self, reader, writer):
        queue = asyncio.Queue()

        async def read():
            with contextlib.suppress(OSError):
                while data := await reader.read(1 << 16):
                    queue.put_nowait((time.monotonic() + self.delay, data))
            queue.put_nowait((0, b""))

        reading = asyncio.create_task(read())
        while True:
            due, data = await queue.get()
            while not self.up or time.monotonic() < due:
                await asyncio.sleep(0.01)
            if not data:
                await reading
                return writer.close()
            writer.write(data)


class PacedStation:
    """A teleoperated station with a console, on simulated time that runs no faster than a clock.

    Hold `lock` to use `robot`.
    """

    def __init__(self, **arguments):
        plan = make_plan(parse_arguments({"teleop": True, "console": "0", **arguments}))
        metadata = {**plan.metadata, "time_offset": 0}
        plan = msgspec.structs.replace(plan, lockstep=True, time_offset=0, metadata=metadata)
        self.url = plan.console.url
        self.port = plan.console.port
        self._closed = threading.Event()
        session = InLockstep(plan)
        self.components = session.run.components
        self.lock = self.components[CONSOLE].shared.index.lock
        ask = session.operator.ask

        def ask_in_turn(*request):
            with self.lock:
                return ask(*request)

        session.operator.ask = ask_in_turn
        self.robot = robot_io.Robot(session)
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def body(self, name):
        with self.lock:
            return self.components["sim"].simulator.data.body(name).xpos.copy()

    def status(self):
        with self.lock:
            return self.robot.status()

    def close(self):
        self._closed.set()
        self._thread.join()
        self.robot.close()

    def _run(self):
        spent = 0.0
        while not self._closed.wait(max(0.025 - spent, 0.002)):
            began = time.monotonic()
            with self.lock:
                self.robot.sleep(0.025)
            spent = time.monotonic() - began


_CONTRAST = r"""() => {
  const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const paint = (colours) => {
    for (const colour of colours) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const faults = [];
  for (const element of document.body.querySelectorAll("*")) {
    const texts = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
    const text = texts.map((node) => node.data).join("").trim();
    if (!text || !element.checkVisibility() || element.closest(":disabled")) continue;
    const behind = [];
    for (let e = element; e; e = e.parentElement) {
      behind.unshift(getComputedStyle(e).backgroundColor);
    }
    const style = getComputedStyle(element);
    const ratio = paint([...behind, style.color]) / paint(behind);
    if (Math.max(ratio, 1 / ratio) < 4.5) faults.push(`${text}: contrast ${ratio.toFixed(2)}`);
    const overflows = element.clientWidth && element.scrollWidth > element.clientWidth + 1;
    if (overflows && style.textOverflow !== "ellipsis") faults.push(`${text}: cut off`);
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is too wide");
  return faults;
}"""


def legibility_faults(page):
    """The texts that are cut off, or have less contrast than WCAG AA's 4.5 to 1."""
    return page.evaluate(_CONTRAST)
