"""The 3D view in a real browser. The tests look at its pixels, as an operator would."""

import contextlib
import json
import re

import numpy as np
import pytest
from browser import (
    PacedStation,
    chromium,
    opened,
    pixels,
)
from playwright.sync_api import expect
from processes import wait_for

from robot_io.nodes.console.playback import Playback
from robot_io.recording.inspect.summary import summarize

pytestmark = [pytest.mark.realtime, pytest.mark.long, pytest.mark.timeout(900)]
STATION = """
extends: so101
devices: {wrist: null}
imperfections: {start: {bodies: {cube: {x: [-0.01, 0.01], y: [-0.03, 0.03]}}}}
"""
SMALL = {"width": 940, "height": 620}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def station(write, tmp_path):
    arguments = {"station": write("station.yaml", STATION), "record": tmp_path / "episodes"}
    with contextlib.closing(PacedStation(**arguments)) as station:
        yield station


class Eyes:
    """Finds things in the 3D view by their colours. Places are pixels of the page."""

    def __init__(self, page):
        self.page = page
        for over in ("#toasts", "#warnings", "#held-back", "#alert"):  # their colours would mislead
            page.locator(over).evaluate("element => (element.style.opacity = 0)")
        expect(page.locator("#scene canvas")).to_have_attribute("data-frames", re.compile("."))

    def find(self, test):
        """The left, top, right and bottom of the pixels that pass, if there are any."""
        image, corner = pixels(self.page, "#scene canvas")
        found = test(*image.transpose(2, 0, 1))
        found[:56] = found[-64:] = False  # the buttons
        rows, columns = np.nonzero(found)
        if len(rows) < 8:
            return None
        return np.add([columns.min(), rows.min(), columns.max(), rows.max()], corner * 2).tolist()

    def cube(self):
        return wait_for(lambda: self.find(is_red))

    def tool(self):
        box = wait_for(lambda: self.find(is_white))
        return np.add(box[:2], box[2:]) / 2

    def settle(self):
        """Waits until two looks see the tool in the same place."""
        before = self.tool()
        while True:
            self.page.wait_for_timeout(300)
            now = self.tool()
            if np.abs(now - before).max() <= 0.5:
                return now
            before = now

    def look_from(self, view):
        frames = self.page.get_attribute("#scene canvas", "data-frames")
        self.page.click(f"#scene .views >> text={view}")
        expect(self.page.locator("#scene canvas")).not_to_have_attribute("data-frames", frames)

    def drag_tool_to(self, place):
        """It is grabbed again if it stops short, as after a hitch of a busy browser."""
        for _ in range(6):
            self.page.mouse.move(*self.settle())
            self.page.mouse.down()
            self.page.mouse.move(*map(float, place))
            self.page.wait_for_timeout(500)
            reached = self.settle()
            self.page.mouse.up()
            if np.abs(reached - place).max() < 3:
                return
        pytest.fail(f"The tool stopped at {reached}, not at {place}.")


def is_red(red, green, blue):
    return (red > 2.2 * green) & (red > 2 * blue) & (red > 90) & (green < 70)


def is_white(red, green, blue):
    return (red > 222) & (green > 222) & (blue > 200)


def hold(page, key, until):
    page.hover(f"[data-key={key}]")
    page.mouse.down()
    wait_for(until, 60)
    page.mouse.up()


def angles(page):
    texts = page.locator(".joint .number").all_text_contents()
    return [float(text.replace("\u2212", "-").rstrip("°")) for text in texts]


def test_the_tool_is_dragged_only_while_it_is_held_and_a_pinch_zooms(browser, station):
    with opened(browser, station.url, SMALL, has_touch=True) as page:
        eyes = Eyes(page)
        eyes.look_from("Top")
        start = eyes.settle()
        eyes.drag_tool_to(np.add(start, [-60, 0]))
        wait_for(lambda: not station.status()["devices"]["arm"]["owner"])
        assert angles(page)[0] < -5  # to the left

        page.mouse.move(*eyes.settle())
        page.mouse.down()
        page.mouse.move(start[0] + 200, start[1])
        wait_for(lambda: station.status()["devices"]["arm"]["owner"])
        page.keyboard.press("Escape")
        expect(page.locator("#state")).to_have_text("E-stopped")
        page.evaluate("document.querySelector('#reset').click()")
        expect(page.locator("#state")).to_have_text("Idle")
        page.evaluate("document.querySelector('#enable').click()")
        expect(page.locator("#state")).to_have_text("Active")
        page.mouse.move(start[0] + 210, start[1])  # it is still down, and moves nothing
        stopped = eyes.settle()
        assert not station.status()["devices"]["arm"]["owner"]
        page.mouse.up()

        touch = page.context.new_cdp_session(page).send
        for kind, spread in (("touchStart", 20), ("touchMove", 14), ("touchEnd", None)):
            points = [{"x": 100 + side * spread, "y": 420} for side in (-1, 1) if spread]
            touch("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        wait_for(lambda: eyes.tool()[1] > stopped[1] + 10)  # the pinch has zoomed out


def test_from_the_page_alone_the_cube_is_picked_up_recorded_and_put_back(
    browser, station, tmp_path
):
    with opened(browser, station.url, SMALL) as page:
        eyes = Eyes(page)
        page.fill("#task", "Pick up the cube")
        page.click("#then-home")
        expect(page.locator("#then-home input")).to_be_checked()
        page.click("#then-reset")
        expect(page.locator("#then-reset input")).to_be_checked()
        starts = []
        for take in range(2):
            starts.append(station.body("cube"))
            page.click("[data-act=start]")
            expect(page.locator("#phase")).to_have_text(f"Recording #{take}")
            # From above, uncover the cube and line up with it.
            eyes.look_from("Top")
            eyes.drag_tool_to(np.add(eyes.settle(), [120, 0]))
            cube = eyes.cube()
            eyes.drag_tool_to([(cube[0] + cube[2]) / 2, cube[3]])
            # From the side, point the fingers down, with the fixed one just behind the cube.
            eyes.look_from("Side")
            left, top, _, bottom = eyes.cube()
            side = bottom - top
            eyes.drag_tool_to([left, top - side])
            hold(page, "k", lambda: sum(angles(page)[1:4]) > 80)
            eyes.drag_tool_to([left, top - side])
            eyes.drag_tool_to([left, (top + bottom) / 2 + side / 10])
            page.keyboard.down("c")
            closing = [np.inf, angles(page)[5]]
            while closing[-1] < closing[-2] or len(closing) < 4:
                page.wait_for_timeout(400)
                closing.append(angles(page)[5])
            page.keyboard.up("c")
            eyes.drag_tool_to([left, top - 2 * side])
            assert eyes.cube()[3] < top - side and station.body("cube")[2] > 0.06
            page.click("[data-act=success]")
            expect(page.locator("#phase")).to_have_text("Ready")
            expect(page.locator("#good")).to_have_text(f"{take + 1}")
            assert station.body("cube")[2] == pytest.approx(0.015, abs=0.001)
    assert np.linalg.norm(starts[0] - starts[1]) > 0.002
    episode = tmp_path / "episodes/episode_000001"
    assert summarize(episode)["reasons"] == []
    assert json.loads(Playback(episode).series)["series"]["/sim/objects/cube"][-1][3] > 0.06
