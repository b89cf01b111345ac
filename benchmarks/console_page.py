"""The console in a real Chromium: a folder of many episodes, seeks, and the 3D view's cost.

    python benchmarks/console_page.py OUT

It needs Playwright and Debian's `chromium`. It exits with 1 if a figure misses its target.
"""

import argparse
import contextlib
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright
from usage import processes, usage_of

import robot_io
from robot_io.ipc.operator import CONSOLE, Operator
from robot_io.ipc.run_folder import RunFolder
from robot_io.nodes.console.episode_index import CACHE, EpisodeIndex, Verdict
from robot_io.nodes.console.listing import Listing

TARGETS = {"list_first_s": 2.0, "list_again_s": 2.0, "seek_longest_s": 0.3, "view_percent": 5.0}
SEEK = """async (time) => {
  const video = document.querySelector("#screens figure canvas");
  const scrubber = document.querySelector("#scrubber");
  const began = performance.now();
  const shown = new Promise((done) =>
    new MutationObserver(done).observe(video, {attributeFilter: ["data-time"]}));
  scrubber.value = time;
  scrubber.dispatchEvent(new Event("input"));
  await shown;
  await new Promise(requestAnimationFrame);
  return (performance.now() - began) / 1000;
}"""


def fill(folder: Path, count: int, seconds: float) -> None:
    """One episode of the SO-101 with its 640x480 camera, and hard links to it."""
    with robot_io.start("so101", clock="lockstep", record=folder) as robot:
        first = robot.start_episode("Wave")
        for step in range(round(50 * seconds)):
            target = np.array(robot.devices["arm"].home) + 0.2 * np.sin(step / 25)
            robot.command("arm", position=target, period=0.02)
            robot.sleep(0.02)
        robot.stop_episode("success")
    with contextlib.closing(EpisodeIndex(folder)) as index:
        index.look()
        while not (folder / CACHE).exists():
            time.sleep(0.05)
    (folder / CACHE).rename(folder.parent / CACHE)
    for number in range(1, count):
        shutil.copytree(first, folder / f"episode_{number:06d}", copy_function=os.link)


def pass_for_judged(folder: Path) -> None:
    """They are all the same episode, so one verdict serves."""
    text = (folder.parent / CACHE).read_bytes()
    (verdict,) = msgspec.json.decode(text, type=dict[str, Verdict]).values()
    verdicts = {
        name: msgspec.structs.replace(verdict, version=entry.version, samples=entry.samples())
        for name, entry in Listing(folder).entries().items()
    }
    (folder / CACHE).write_bytes(msgspec.json.encode(verdicts))


@contextlib.contextmanager
def listed(browser: Browser, folder: Path, count: int) -> Iterator[tuple[Page, float]]:
    """Yields the page, and the seconds from the command's start until it listed them all."""
    command = [sys.executable, "-m", "robot_io", "review", str(folder), "--console", "0"]
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            page.goto(process.stdout.readline().split()[-1])
            page.wait_for_selector(f"#all-episodes li:nth-child({count})", state="attached")
            yield page, time.monotonic() - began
        finally:
            page.close()
            process.terminate()


def measure_review(browser: Browser, folder: Path, count: int, seconds: float) -> dict[str, float]:
    fill(folder, count, seconds)
    with listed(browser, folder, count) as (_, first):
        pass
    pass_for_judged(folder)
    with listed(browser, folder, count) as (page, again):
        page.wait_for_selector("#screens canvas[data-time]")
        began = time.monotonic()
        page.keyboard.press("j")
        page.wait_for_selector("#player[data-episode=episode_000001] canvas[data-time]")
        opening = time.monotonic() - began
        times = np.linspace(0.1, seconds, 40).tolist()
        random.Random(0).shuffle(times)
        seeks = [page.evaluate(SEEK, at) for at in times]
    return {
        "list_first_s": first,
        "list_again_s": again,
        "open_episode_s": opening,
        "seek_median_s": statistics.median(seeks),
        "seek_longest_s": max(seeks),
    }


def measure_view(browser: Browser, folder: Path, seconds: float) -> dict[str, float]:
    """The console's node, in percent of a core. The page is all but the cameras' images."""

    def percent() -> float:
        before = usage_of(processes()[CONSOLE]).cpu
        for step in range(round(seconds)):
            robot.command("arm", position={"shoulder_pan": 0.4 * (-1) ** step})
            robot.sleep(1)
        return 100 * (usage_of(processes()[CONSOLE]).cpu - before) / round(seconds)

    station = folder / "station.yaml"
    station.write_text("extends: so101\ndevices: {wrist: null}\n")
    with robot_io.start(station, teleop=True, console="0", record=folder / "live") as robot:
        url = Operator.of(RunFolder.find_one(None)).request(CONSOLE, {"action": "session"})["url"]
        without = percent()
        page = browser.new_page(viewport={"width": 480, "height": 480})
        page.goto(url)
        page.wait_for_selector("#scene canvas[data-frames]")
        robot.sleep(1)
        with_page = percent()
        page.close()
    return {"console_alone_percent": without, "view_percent": with_page - without}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--episodes", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    options.out.mkdir(parents=True)
    with sync_playwright() as playwright:
        arguments = [
            "--enable-unsafe-swiftshader",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=arguments
        )
        folder = options.out / "episodes"
        figures = measure_review(browser, folder, options.episodes, options.seconds)
        figures |= measure_view(browser, options.out, options.seconds)
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}, indent=2))
    return 0 if all(figures[name] < most for name, most in TARGETS.items()) else 1


if __name__ == "__main__":
    sys.exit(main())
