"""Records a load of synthetic devices, and checks that the computer carried it.

The default is two 7-joint arms at 500 Hz, two F/T sensors at 1 kHz and four 640x480 cameras at 30
Hz, as H.264, with every filter on. It fails if a sample is lost, a missed tick
is not counted, the station falls back, or a process's memory grows by over 10%. FOLDER gets the
bag, and the figures as figures.json.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

from load_station import Load
from soak_checks import Figures, check
from soak_run import LOG, run

# A little over what they take.
_BYTES_A_PIXEL = 0.2
_BYTES_A_SAMPLE = 400


def bytes_needed(load: Load, seconds: float) -> int:
    pixels = load.cameras * load.camera_rate * load.width * load.height
    samples = 3 * load.arms * load.arm_rate + load.sensors * load.sensor_rate
    return round(seconds * (pixels * _BYTES_A_PIXEL + samples * _BYTES_A_SAMPLE))


def prepare(folder: Path, load: Load, seconds: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise SystemExit(f"{folder} is not empty. Name a new folder.")
    needed = bytes_needed(load, seconds)
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise SystemExit(f"{folder} has {free / 1e9:.1f} GB free, and needs {needed / 1e9:.1f}.")


def report(figures: Figures) -> str:
    lines = [" ".join(f"{key}={value}" for key, value in figures["load"].items())]
    if "processes" in figures:
        rows = {**figures["processes"], "shared memory": figures["shared"], "all": figures["total"]}
        lines.append(f"\n{'':18}  CPU, %   MiB at start    at end      peak    growth")
        for name, row in rows.items():
            cpu = f"{row['cpu']:.1f}" if "cpu" in row else ""
            sizes = "".join(f"{row[key]:10.1f}" for key in ("start", "end", "peak"))
            lines.append(f"{name:18}{cpu:>8}     {sizes}{row['growth']:10.1%}")
        lines.append(f"100% is one core. A hypervisor took {figures['stolen']:.1f}%.")
    if "devices" in figures:
        lines.append(f"\n{'':12}   samples    missed ticks    longest interval, ms")
        for name, row in figures["devices"].items():
            missed = f"{row['missed_ticks']:9}{row['missed_share']:7.2%}"
            lines.append(
                f"{name:12}{row['samples']:10}{missed}{1e3 * row['longest_interval']:12.0f}"
            )
        bag = figures["bag"]
        lines.append(
            f"\n{bag['messages']} messages in {bag['bytes'] / 1e9:.2f} GB; "
            f"{sum(figures['lost'].values())} lost; {len(figures['stops'])} stops."
        )
        lines += [f"Warning: {text}" for text in figures["warnings"][:10]]
    lines += [f"FAILED: {text}" for text in figures["failures"][:30]] or ["Passed."]
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--keys", type=json.loads, default={}, help="more station keys, as JSON")
    parser.add_argument("--check-only", action="store_true", help="judge an earlier run again")
    Load.add_options(parser)
    given: Any = parser.parse_args()
    if not given.check_only:
        load = Load.of(given)
        prepare(given.folder, load, 60 * given.minutes)
        run(load, given.folder, 60 * given.minutes, **given.keys)
    elif not (given.folder / LOG).exists():
        raise SystemExit(f"{given.folder} has no {LOG}, so no soak has run there.")
    figures = check(given.folder)
    (given.folder / "figures.json").write_text(json.dumps(figures, indent=1))
    print(report(figures))
    return 1 if figures["failures"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
