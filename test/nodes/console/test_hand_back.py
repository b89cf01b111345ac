"""Taking over from a policy, jogging and handing back, on the page of a real launch."""

import re

import pytest
from browser import chromium, opened
from playwright.sync_api import expect
from policies import save_linear
from processes import wait_for

import robot_io

MANIFEST = """
model: p.onnx
rate: 50
inputs: {obs: [{term: phase, frequency: 0.25, offsets: [1.5708]}]}
outputs: {action: {device: arm, mode: position, offset: home}}
"""


@pytest.mark.long
@pytest.mark.timeout(900)
def test_a_hundred_hand_backs_in_the_middle_of_a_jog_never_end_in_fallback(
    launch, write, blind_so101, tmp_path
):
    save_linear(tmp_path / "p.onnx", [[0.3, 0, 0, 0, 0], [0, 0, 0, 0, 0]])
    policy = write("p.yaml", MANIFEST)
    started = launch("teleop", station=blind_so101, policy=policy, console=0, record=tmp_path)
    url = wait_for(lambda: re.search(r"console is at (\S+)\n", started.output))[1]
    with (
        chromium(webgl=False) as browser,
        opened(browser, url) as page,
        robot_io.connect() as robot,
    ):

        def is_owner(source):
            status = robot.status()
            assert status["state"] == "active", status["reason"]
            return status["devices"]["arm"]["owner"] == source

        for number in range(100):
            wait_for(lambda: is_owner("policy"))
            expect(page.locator("#pass")).to_have_text("Take over")
            page.keyboard.press("t")
            expect(page.locator("#pass")).to_have_text("Hand back")
            key = "rf"[number % 2]
            height = robot.observe()["arm"].tool_position[2]
            page.keyboard.down(key)
            wait_for(lambda z=height: abs(robot.observe()["arm"].tool_position[2] - z) > 0.003)
            page.keyboard.press("t")
            page.keyboard.up(key)
        wait_for(lambda: is_owner("policy"))
