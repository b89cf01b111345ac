"""How cost grows with the number of devices, and how far the full load can grow.

`devices` runs stations of 1 to 32 light devices, with a process for each and with shared ones.
`cameras`, `arms` and `sensors` add those to a load until the computer no longer carries it.
Each step is a short soak, whose bag is deleted.
"""

import argparse
import dataclasses
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from load_station import Load
from soak_checks import Figures

MOST_DEVICES = 32
SHARE = 8
MOST_MISSED = 0.05
"""The share of a device's ticks past which a load counts as not carried."""
_HEADING = (
    "devices  processes  ready, s  CPU, %  (station, recorder)  memory, MiB  (shared)  missed  lost"
)


def soak(load: Load, seconds: float) -> Figures:
    """In a process of its own, so that each step starts up as a user's would."""
    options = [f"--{key.replace('_', '-')}={value}" for key, value in vars(load).items()]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(__file__).with_name("soak.py")
        command = [sys.executable, str(script), folder, f"--minutes={seconds / 60}", *options]
        ended = subprocess.run(command, capture_output=True, text=True)
        path = Path(folder) / "figures.json"
        if not path.exists():
            raise SystemExit(ended.stderr)
        return json.loads(path.read_text())


def light_loads(counts: list[int]) -> Iterator[Load]:
    """One arm at 100 Hz. The rest are F/T sensors at 100 Hz, which stop it, and small cameras."""
    for share in (1, SHARE):
        for count in counts:
            load = Load(1, 100, count // 2, 100, (count - 1) // 2, 10, 160, 120, "all", share)
            if share == 1 or load.sensors > 1:
                yield load


def growing_loads(load: Load, kind: str, step: int) -> Iterator[Load]:
    while load.arms + load.sensors + load.cameras <= MOST_DEVICES:
        yield load
        load = dataclasses.replace(load, **{kind: getattr(load, kind) + step})


def show(load: Load, figures: Figures) -> bool:
    """Returns whether the load was carried. A run this short says nothing of memory's growth."""
    troubles = [text for text in figures["failures"] if not text.startswith("The memory")]
    troubles += [text for text in figures.get("warnings", ()) if "behind" in text]
    line = f"{load.arms + load.sensors + load.cameras:7}"
    if "total" in figures and figures.get("devices"):
        nodes = figures["processes"]
        total = figures["total"]
        missed = max(device["missed_share"] for device in figures["devices"].values())
        if missed > MOST_MISSED:
            troubles.append(f"A device missed {missed:.0%} of its ticks.")
        cpu = [nodes.get(name, {}).get("cpu", 0) for name in ("station", "synchronizer")]
        line += f"{len(nodes):11}{figures['ready']:10.1f}{total['cpu']:8.0f}"
        line += f"{cpu[0]:10.0f}{cpu[1]:10.0f}{total['end']:14.0f}{figures['shared']['end']:10.0f}"
        line += f"{missed:8.1%}{sum(figures['lost'].values()):6}"
    print(line, *(f"\n         {text}" for text in troubles[:4]), flush=True)
    return not troubles


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grow", choices=["devices", "cameras", "arms", "sensors"])
    parser.add_argument("--seconds", type=float, help="of each step; default: 6, or 15 to grow")
    parser.add_argument("--counts", type=int, nargs="+", default=[1, 2, 4, 8, 16, 32])
    parser.add_argument("--step", type=int, default=1, help="how many to add at a time")
    Load.add_options(parser)
    given = parser.parse_args()
    print(_HEADING, flush=True)
    if given.grow == "devices":
        for light in light_loads(given.counts):
            show(light, soak(light, given.seconds or 6))
    else:
        for grown in growing_loads(Load.of(given), given.grow, max(given.step, 1)):
            if not show(grown, soak(grown, given.seconds or 15)):
                print(f"It gave way at {getattr(grown, given.grow)} {given.grow}.")
                break
