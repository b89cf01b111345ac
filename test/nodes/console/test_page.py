"""One launch, as a newcomer meets it: a terminal, a real Chromium, and a gamepad's topic."""

import fcntl
import json
import math
import os
import pty
import re
import signal
import subprocess
import termios
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from browser import DESKTOP, TABLET_TALL, TABLET_WIDE, Network, chromium, legibility_faults, opened
from geometry_msgs.msg import PoseStamped
from playwright.sync_api import expect
from processes import ROBOT_IO, wait_for
from robot_io_msgs.msg import ToolCommand
from sensor_msgs.msg import Joy
from websockets.sync.client import connect

import robot_io
from robot_io.recording.format.labels import read_labels
from robot_io.recording.inspect.summary import summarize
from robot_io.transport.ros.graph import Graph

pytestmark = pytest.mark.realtime
STATION = """
extends: so101
devices:
  wrist: {size: [160, 120], rate: 15}
  pad: {kind: input, drives: arm, joy: /joy, axes: {y: 0}, speed: 0.03}
"""
TASK = '<img src=x onerror="document.title=1"> ../=1+1 é'


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    (terminal, inside) = pty.openpty()
    (folder / "station.yaml").write_text(STATION)
    with (log := folder / "log").open("w") as file:
        process = subprocess.Popen(
            [*ROBOT_IO, "launch", "teleop", "station:=station.yaml", "console:=0", "episodes:=9"],
            cwd=folder,
            stdin=inside,
            stderr=file,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
    try:
        with chromium(webgl=False) as browser:
            wait_for(lambda: "console is at" in log.read_text() or process.poll() is not None, 90)
            assert process.poll() is None, log.read_text()
            port = int(re.search(r"http://127.0.0.1:(\d+)/\n", log.read_text())[1])
            network = Network(port)
            with opened(browser, network.url) as page, robot_io.connect() as robot:
                yield SimpleNamespace(**locals())
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(30)


@pytest.fixture
def page(console):
    console.network.up = True
    console.network.delay = 0
    console.robot.reset()
    expect(console.page.locator("#state")).to_have_text("Idle")  # else "Active" may be old news
    console.robot.enable()
    expect(console.page.locator("#state")).to_have_text("Active")
    return console.page


def sideways(console):
    return console.robot.observe()["arm"].tool_position[1]


def owner(console):
    return console.robot.status()["devices"]["arm"]["owner"]


def hold(page, condition, device, *key):
    """Holds the mouse or a key, anew if a busy computer costs the page its connection."""

    def is_met():
        if not page.locator(".down").count():
            device.up(*key)
            device.down(*key)
        return condition()

    wait_for(is_met)


def test_live_video_joints_forces_and_streams(console, page):
    def image():
        pixels = "c => [...c.getContext('2d').getImageData(0, 0, 160, 120).data]"
        return np.reshape(page.eval_on_selector("[data-camera=wrist]", pixels), (120, 160, 4))

    def cube():
        red, green = image()[..., :2].transpose(2, 0, 1)
        pixels = np.argwhere((red > 150) & (green < 100))
        return tuple(pixels.mean(axis=0)) if len(pixels) > 50 else None

    def degrees():
        return f"{np.degrees(console.robot.observe()['arm'].position[0]):.1f}°".replace(
            "-", "\u2212"
        )

    before = wait_for(cube)
    start = sideways(console)
    hold(page, lambda: sideways(console) > start + 0.015, page.keyboard, "a")
    page.keyboard.up("a")
    wait_for(lambda: math.dist(cube() or (0, 0), before) > 5 and not owner(console))
    wait_for(lambda: degrees()[:-2] in page.locator(".joint").first.inner_text())
    expect(page.locator("#scene")).to_contain_text("no WebGL2")
    expect(page.locator("#streams tr").first).to_contain_text(re.compile(r"arm.* Hz\d+ ms"))
    expect(page.locator("#forces .legend")).to_contain_text(re.compile(r"z \u2212[01]\.\d"))


def test_an_episode_from_the_page_whose_words_stay_text(console, page):
    page.click("[data-act=start]")
    expect(page.locator("#task-needed")).to_be_visible()
    expect(page.locator("#task")).to_be_focused()
    page.keyboard.insert_text(TASK)
    page.dblclick("[data-act=start]", position={"x": 20, "y": 20}, delay=60)
    expect(page.locator("#phase")).to_have_text("Recording #0")
    roll = console.robot.observe()["arm"].position[4]
    page.hover("[aria-label='wrist_roll up']")
    hold(page, lambda: console.robot.observe()["arm"].position[4] > roll + 0.3, page.mouse)
    page.mouse.up()
    expect(page.locator("#phase")).to_have_text("Recording #0")
    page.fill("#notes", "</li><script>a")
    page.click("[data-act=success]")
    verdict = page.locator("#episodes .verdict")
    judged = re.compile("Good|Fair|Poor")  # a busy computer leaves gaps in it
    expect(verdict).to_have_text(judged)
    path = console.folder / "episodes/episode_000000"
    count = "0 / 9" if summarize(path)["left_out"] else "1 / 9"
    expect(page.locator("#episodes .task")).to_have_text(TASK)
    expect(page.locator(".figures")).to_contain_text(count)

    expect(page.locator("#notes-for")).to_have_text("#0")
    page.click("#notes")
    for key in ("End", "Enter", "Backspace", "b", "Tab", "Backspace", "b"):
        page.keyboard.press(key)
    expect(page.locator("#toasts")).to_contain_text("That key is off since you typed")
    page.keyboard.down("a")
    assert page.locator(".down").count() == 0
    page.keyboard.up("a")
    expect(page.locator("#episodes .line.dim")).to_have_text("</li><script>b")
    assert page.locator("#episodes img, #episodes script").count() == 0
    wait_for(lambda: read_labels(path).notes == "</li><script>b")
    bag = summarize(path)
    assert (bag["task"], bag["outcome"], bag["discarded"]) == (TASK, "success", False)
    assert bag["topics"]["/teleop/page/joy"]["count"] > 10

    page.click("[data-act=discard]")
    undo = page.wait_for_selector(".toast button")  # a slow test may outlast its toast
    expect(verdict).to_have_text("Discarded")
    expect(page.locator(".figures")).to_contain_text("0 / 9")
    undo.evaluate("button => button.click()")
    wait_for(path.is_dir)
    expect(verdict).to_have_text(judged)
    expect(page.locator(".figures")).to_contain_text(count)


def test_the_discard_of_a_running_episode_is_undone_at_once(console, page):
    path = console.robot.start_episode("Keep me")
    expect(page.locator("#phase")).to_contain_text("Recording")
    page.locator("#toasts").evaluate("""toasts => new MutationObserver((_, observer) => {
        const undo = toasts.lastChild?.querySelector("button");
        if (undo) observer.disconnect();
        undo?.click();
    }).observe(toasts, {childList: true})""")
    page.click("[data-act=discard]")
    wait_for(lambda: (path / "labels.json").exists())
    assert not read_labels(path).discarded


def test_notes_stay_with_their_episode_when_a_pedal_starts_the_next(console, page):
    first = console.robot.start_episode("One")
    expect(page.locator("#phase")).to_contain_text("Recording")
    page.click("#notes")
    page.keyboard.type("slip")
    console.robot.stop_episode("failure")
    second = console.robot.start_episode("Two")
    expect(page.locator("#phase")).to_have_text(f"Recording #{int(second.name[-6:])}")
    expect(page.locator("#notes-for")).to_have_text(f"#{int(first.name[-6:])}")
    page.keyboard.type("ped")
    page.click("#clock")
    expect(page.locator("#notes")).to_have_value("")
    wait_for(lambda: read_labels(first).notes == "slipped")
    console.robot.stop_episode("failure")
    assert read_labels(second).notes is None


@pytest.mark.parametrize(
    "count", [4, pytest.param(300, marks=[pytest.mark.long, pytest.mark.timeout(900)])]
)
def test_letting_go_of_a_cartesian_jog_never_ends_in_fallback(console, page, count):
    since = console.robot.status()["since"]
    for number in range(count):
        key = "adrf"[number % 4]
        by_key = number // 2 % 2 == number // 4 % 2
        page.hover(f"[data-key={key}]")
        if by_key:
            hold(page, lambda: owner(console), page.keyboard, key)
            page.keyboard.up(key)
        else:
            hold(page, lambda: owner(console), page.mouse)
            page.mouse.up()
        wait_for(lambda: not owner(console))
        assert console.robot.status()["state"] == "active", console.robot.status()["reason"]
    assert console.robot.status()["since"] == since


def test_a_stop_that_does_not_arrive_is_announced_and_sent_until_it_does(console, page):
    console.network.up = False
    page.click("#stop")
    expect(page.locator("#alert")).to_contain_text("STOP has not been confirmed")
    expect(page.locator("#alert")).to_contain_text("Connection lost")
    assert console.robot.status()["state"] == "active"
    console.network.lose_what_waits()
    console.network.up = True
    expect(page.locator("#state")).to_have_text("E-stopped")
    expect(page.locator("#alert")).to_be_hidden()


def test_an_order_or_a_jog_over_a_slow_link_says_so(console, page):
    page.locator("#alert").evaluate("""alert => new MutationObserver(
        () => (window.alerts += alert.textContent)).observe(alert, {childList: true})""")
    console.network.delay = 0.28
    start = sideways(console)

    def click_until_told():  # a busy computer may cost the page its connection meanwhile
        page.dispatch_event("#forces button.small", "click")
        page.wait_for_timeout(400)
        return "has not arrived" in page.evaluate("String(window.alerts)")

    wait_for(click_until_told)

    def press_until_told():
        page.keyboard.press("a", delay=100)
        return "too slow to jog" in page.locator("#toasts").inner_text()

    wait_for(press_until_told)
    assert sideways(console) == pytest.approx(start, abs=0.002)


def test_the_stop_button_then_reset_and_enable(console, page):
    page.click("#stop")
    expect(page.locator("#state")).to_have_text("E-stopped")
    assert console.robot.status()["reason"] == "The console's stop button was pressed."
    expect(page.locator("#enable")).to_be_disabled()
    page.click("#reset")
    page.click("#enable")
    expect(page.locator("#state")).to_have_text("Active")
    page.focus("#task")
    page.keyboard.press("Escape")
    wait_for(lambda: console.robot.status()["state"] == "estopped")
    page.locator("#task").blur()


def test_a_dropped_connection_is_shown_and_stops_a_jog_for_good(console, page):
    hold(page, lambda: owner(console), page.keyboard, "d")
    console.network.up = False
    start = sideways(console)
    expect(page.locator("#alert")).to_contain_text("Connection lost")
    wait_for(lambda: not owner(console))
    assert (
        abs((end := sideways(console)) - start) < 0.075 * 0.6
    )  # its speed, for the lease and more
    console.network.up = True  # the jogs that were held up arrive now
    expect(page.locator("#alert")).to_be_hidden()
    assert sideways(console) == pytest.approx(end, abs=1e-3)
    assert (console.robot.status()["state"], owner(console)) == ("active", "")
    page.keyboard.up("d")


@pytest.mark.parametrize(
    "size", [TABLET_TALL, DESKTOP, TABLET_WIDE], ids=["tall", "desktop", "wide"]
)
def test_stop_the_view_and_the_jog_pad_are_in_sight_and_legible(page, size):
    page.set_viewport_size(size)
    page.evaluate("scrollTo(0, 0)")
    for part in ("#stop", "#scene canvas", "#jog", "#session .acts", "#home"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert legibility_faults(page) == []


def test_a_menu_that_would_swallow_a_keys_release_ends_its_jog(console, page):
    hold(page, page.locator(".down").count, page.keyboard, "a")
    page.dispatch_event("#station", "contextmenu")
    assert page.locator(".down").count() == 0
    page.keyboard.up("a")
    wait_for(lambda: not owner(console))


def test_a_page_from_another_origin_is_refused(console, page):
    class Elsewhere(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<iframe src="http://127.0.0.1:{console.port}/"></iframe>'.encode())

    opens = """url => new Promise(done => Object.assign(new WebSocket(url),
        {onopen: () => done(true), onerror: () => done(false)}))"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Elsewhere) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        other = console.browser.new_page()
        other.goto(f"http://127.0.0.1:{site.server_port}/")
        assert other.frames[1].locator("#stop").count() == 0
        assert not other.evaluate(opens, f"ws://127.0.0.1:{console.port}/socket")
        other.goto(f"http://127.0.0.1:{console.port}/icon.svg")
        assert other.evaluate(opens, f"ws://127.0.0.1:{console.port}/socket")
        other.close()
        site.shutdown()


def test_a_page_that_stalls_is_sent_nothing_more_and_nonsense_is_answered(console, page):
    with connect(f"ws://127.0.0.1:{console.port}/socket", proxy=None) as socket:
        first = [socket.recv(10) for _ in range(3)]
        assert [type(message) for message in first].count(bytes) == 1
        with pytest.raises(TimeoutError):
            socket.recv(0.3)
        for order in ('{"do": "fly"}', '{"do": "disable", "axes": [1e999]}', '{"do": "reset"}'):
            socket.send(order)
        socket.send('{"do": "seen"}')
        refusals = json.loads(socket.recv(10))["refusals"]
    assert ["understand" in words for words in refusals] == [True, True, False]
    assert "too late" in refusals[2] and console.robot.status()["state"] == "active"


def test_the_terminals_keys(console, page):
    start = sideways(console)
    wait_for(lambda: os.write(console.terminal, b"a") and sideways(console) > start + 0.01)
    os.write(console.terminal, b"\n")
    expect(page.locator("#phase")).to_contain_text("Recording")
    os.write(console.terminal, b"\x7f")
    wait_for(lambda: "is discarded.\a" in console.log.read_text())
    os.write(console.terminal, b" ")
    expect(page.locator("#reason")).to_have_text("The space bar was pressed.")


def test_another_nodes_joy_drives_until_it_vanishes(console, page):
    graph = Graph("")
    try:
        joys = graph.node("joy_node").create_publisher(Joy, "/joy", 1)
        start = sideways(console)
        wait_for(joys.get_subscription_count)
        while "pad is silent" in str(console.robot.status()):
            joys.publish(Joy(axes=[0.0]))
            time.sleep(0.02)
        wait_for(lambda: joys.publish(Joy(axes=[-1.0])) or sideways(console) < start - 0.01)
    finally:
        graph.close()
    expect(page.locator("#reason")).to_contain_text("no command from teleop")


def test_another_node_moves_the_tool_and_reads_its_pose(console, page):
    graph = Graph("")
    poses = []
    try:
        node = graph.node("planner")
        node.create_subscription(PoseStamped, "/arm/tool_pose", poses.append, 1)
        goals = node.create_publisher(ToolCommand, "/arm/tool_command", 1)
        graph.spin(node)
        wait_for(lambda: poses)
        goal = ToolCommand(position=[0.2, 0.05, 0.1])
        wait_for(lambda: goals.publish(goal) or abs(poses[-1].pose.position.y - 0.05) < 0.001)
    finally:
        graph.close()
    assert poses[-1].header.frame_id == "world"
