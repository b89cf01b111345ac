"""The 3D view of a bring-up, as someone at its terminal gets it."""

import contextlib
import io
import re
import sys

import numpy as np
import pytest
from browser import chromium, opened, pixels
from playwright.sync_api import expect
from processes import wait_for

from robot_io.bringup.guide.drawing import draw
from robot_io.bringup.guide.robot_model import RobotModel
from robot_io.cli import dialogue
from robot_io.station.resolve.load import load_station


@pytest.mark.realtime
def test_the_link_and_the_arrow_point_the_way_that_the_joint_is_to_turn(
    tmp_path, monkeypatch, capsys
):
    robot = RobotModel(load_station("so101"))
    (limb,) = robot.limbs(robot.station.devices["arm"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\n" * 3)))
    monkeypatch.setattr(dialogue.Terminal, "is_live", lambda _: True)
    monkeypatch.setattr(dialogue.termios, "tcflush", lambda *_: None)
    before = {"shoulder_pan": 0.0}

    def sides(page):
        """How far the coloured links and the white arrow are to the right of the grey base."""
        red, green, blue = pixels(page, "#scene canvas")[0][60:].transpose(2, 0, 1)
        grey = (red > 80) & (red < 170) & (blue > red) & (blue - red < 35)
        parts = [(red > 1.5 * green) & (red > 100), (red > 245) & (blue > 245), grey]
        if min(part.sum() for part in parts) < 10:
            return None
        links, arrow, base = (np.nonzero(part)[1].mean() for part in parts)
        return np.sign([links - base, arrow - base]).tolist()

    with contextlib.closing(dialogue.Terminal(tmp_path / "guide.html", False)) as terminal:
        terminal.wait("Pose it.", draw(robot, limb, before))
        url = re.search(r"in 3D, open (\S+)", capsys.readouterr().err)[1]
        size = {"width": 420, "height": 420}
        with chromium() as browser, opened(browser, url, size, reduced_motion="reduce") as page:
            expect(page.locator("#scene canvas")).to_have_attribute("data-frames", re.compile("."))
            page.click("text=Top")
            for way in (1, -1):  # its axis points down, so a positive turn is to the right
                drawing = draw(robot, limb, {"shoulder_pan": way * 0.7}, limb.joints[0], before)
                terminal.wait(f"Turn <b>{way}</b>.", drawing)
                expect(page.locator("#request")).to_contain_text(f"Turn <b>{way}</b>.")
                wait_for(lambda way=way: sides(page) == [way, way])
