"""The headset's port, and its page in Chromium."""

import ssl
import urllib.error
import urllib.request

import pytest
from browser import chromium, expect, opened, pixels
from desk_rig import owner
from headsets import FORWARD, UP, B, headset, station
from world import components

from robot_io.ipc.operator import CONSOLE
from robot_io.launch_args.headset_address import page_urls
from robot_io.runtime.headset_notice import headset_notice
from robot_io.runtime.planning.headset import own_certificate

PHONE = """
Object.defineProperty(IWER.XRSession.prototype, "interactionMode", {get: () => "screen-space"});
"""


def test_it_is_served_with_the_users_own_certificate_and_only_for_its_token(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with station(tmp_path, "leap", xr="127.0.0.1:0") as robot:
        address = components(robot)[CONSOLE].plan.xr
        file = tmp_path / "robot_io" / "xr.pem"
        context = ssl.create_default_context(cafile=file)
        url = page_urls(address)[0].replace("127.0.0.1", "localhost")
        with urllib.request.urlopen(url, context=context) as response:
            assert b"xr_main.js" in response.read()
            assert response.headers["Cross-Origin-Resource-Policy"] == "same-origin"
        for path in ("", "xr", "xr.html", "socket", "scene", "episode", "episode/image"):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                urllib.request.urlopen(url[:-1].replace("/xr?", f"/{path}?"), context=context)
    assert file.stat().st_mode & 0o777 == 0o600
    file.chmod(0o644)
    assert own_certificate().stat().st_mode & 0o777 == 0o600
    notice = headset_notice(address, in_colour=False)
    assert notice[0].endswith(page_urls(address)[0]) and "█" in notice[1]


@pytest.mark.long
def test_a_browser_without_webxr_is_told_so_and_offered_the_jog_pad(tmp_path):
    with station(tmp_path, "so101") as robot, chromium(webgl=False) as browser:
        url = page_urls(components(robot)[CONSOLE].plan.xr)[0]
        with opened(browser, url.replace("/xr?", "/?")) as page:
            title = page.title()
            page.add_init_script("delete Navigator.prototype.xr")
            page.goto(url)
            expect(page.get_by_text("This browser has no WebXR")).to_be_visible()
            page.click("#jog-pad")
            expect(page).to_have_title(title)


@pytest.mark.long
def test_the_headset_shows_the_station_and_the_idle_controller_stops_it(tmp_path):
    camera = {"wrist": {"size": [160, 120], "rate": 5}}
    with station(tmp_path, "so101", camera) as robot, headset("iwer", robot, (640, 480)) as xr:
        xr.wait(0.5)
        xr.draws = True
        xr.tick()
        xr.tab.screenshot(path=tmp_path / "view.png")
        image, _ = pixels(xr.tab, "canvas")
        for part in (image[110:160], image[190:230], image[270:420]):  # camera, status, robot
            assert (part[:, 260:460].max(axis=2) > 120).sum() > 50
        xr.draws = False
        xr.press(xr.left, B)
        xr.wait(0.5)
        assert robot.status()["state"] == "estopped"


@pytest.mark.long
def test_a_phone_moves_the_tool_while_its_button_is_held(tmp_path):
    with station(tmp_path, "ur5e") as robot, headset("iwer", robot, script=PHONE) as xr:
        start = xr.tool()[0]
        xr.move(xr.head, 0.03 * UP, seconds=0.3)
        xr.tab.dispatch_event("#clutch", "pointerdown")
        xr.move(xr.head, 0.04 * FORWARD)
        xr.wait(0.3)
        xr.tab.dispatch_event("#clutch", "pointercancel")
        xr.move(xr.head, 0.03 * UP, seconds=0.3)
        assert xr.tool()[0] - start == pytest.approx([0.04, 0, 0], abs=0.002)
        assert not owner(robot)
