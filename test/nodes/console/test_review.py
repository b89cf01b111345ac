"""The Review page in a real browser, with no station."""

import contextlib
import dataclasses
import re
import signal
import subprocess

import numpy as np
import pytest
from browser import DESKTOP, TABLET_TALL, TABLET_WIDE, Network, chromium, legibility_faults, opened
from playwright.sync_api import expect
from processes import ROBOT_IO, wait_for

import robot_io
from robot_io.launch_args.console_address import choose_address
from robot_io.nodes.console.review import Review
from robot_io.recording.format.labels import Labels, read_labels


@pytest.fixture(scope="module")
def browser():
    with chromium(webgl=False) as browser:
        yield browser


@pytest.mark.realtime
def test_episodes_are_watched_labelled_trimmed_and_discarded_by_key(browser, folder):
    command = [*ROBOT_IO, "review", folder, "--console", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            with opened(browser, url, DESKTOP) as page:
                review_by_key(page, folder)
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def review_by_key(page, folder):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    expect(page.locator("#all-episodes .verdict")).to_have_text(["Good", "Poor", "Good"])
    expect(page.locator("#stop")).to_be_hidden()
    expect(page.locator("#player")).to_have_attribute("data-episode", "episode_000000")
    press("Shift+ArrowRight", "i", "Shift+ArrowRight", "o")
    expect(page.locator("#trim")).to_have_text("0:01.0 to 0:02.0")
    video = page.locator("[data-camera=wrist]")
    expect(video).to_have_attribute("data-time", re.compile(r"^(2|1\.9[6-9]\d*)$"))
    shown = np.reshape(
        video.evaluate("c => [...c.getContext('2d').getImageData(0, 0, 96, 64).data]"), (64, 96, 4)
    )
    wait_for(lambda: read_labels(folder / "episode_000000") == Labels(trim=(1, 2)))
    frames = list(robot_io.read_frames(folder / "episode_000000"))
    first, last = (np.abs(shown[..., :3] - frames[n]["wrist"].image).mean() for n in (0, -1))
    assert last < 4 < first
    press("p")
    expect(page.locator("#play")).to_have_attribute("aria-label", "Play")  # at the trim's end
    expect(page.locator("#play-time")).to_have_text("0:02.0 / 0:03.0")

    press("j", "s")
    expect(page.locator("#review-good")).to_have_text("3")
    page.click("#label-notes")
    page.keyboard.type("<b>dxj")
    page.click("#all-episodes [data-episode=episode_000002]")
    press("d")
    expect(page.locator("#all-episodes .verdict")).to_have_text(["Good", "Good", "Discarded"])
    expect(page.locator("#review-good")).to_have_text("2")
    assert read_labels(folder / "episode_000001") == Labels(outcome="success", notes="<b>dxj")
    for size in (DESKTOP, TABLET_WIDE, TABLET_TALL):
        page.set_viewport_size(size)
        assert legibility_faults(page) == []
        for part in ("#scrubber", "[data-outcome=success]", "#label-discard"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    press("d")
    expect(page.locator("#review-good")).to_have_text("3")


@pytest.mark.realtime
def test_a_label_outlasts_a_lost_connection_and_a_stale_token_is_named(browser, folder):
    address = dataclasses.replace(choose_address("0", "", ""), token="first")
    network = Network(address.port)
    with contextlib.ExitStack() as stack:
        with contextlib.closing(Review(folder, address)):
            page = stack.enter_context(opened(browser, f"{network.url}?token=first"))
            expect(page.locator("#label-title")).to_have_text("#0")
            network.up = False
            page.keyboard.press("x")
            expect(page.locator("#saved")).to_have_text("Saving…")
            network.lose_what_waits()
            network.up = True
            expect(page.locator("#saved")).to_have_text("Saved")
            assert read_labels(folder / "episode_000000").outcome == "failure"
        address = dataclasses.replace(choose_address("0", "", ""), token="second")
        network.port = address.port
        with contextlib.closing(Review(folder, address)):
            expect(page.locator("#alert")).to_contain_text("token is stale")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["nowhere"], "no such bag or folder"),
        (["episode_000000/metadata.yaml"], "Name the folder"),
        (["episode_000000", "--console", "a b"], "give a port"),
    ],
)
def test_what_cannot_be_reviewed_is_explained(cli, session, words, complaint):
    assert complaint in cli("review", session / words[0], *words[1:], status=2)
