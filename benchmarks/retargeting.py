"""The CPU time that a frame of hand retargeting takes, and how near pinching tips come."""

import argparse
import sys
import time

import numpy as np
from hand_shapes import SHAPES

from robot_io.station.resolve.headset_pairing import with_headset
from robot_io.station.resolve.load import load_station
from robot_io.teleop.xr.retargeting import Retargeter

_MOST_TIME = 2e-3  # seconds a frame
_WIDEST_PINCH = 0.01  # metres
_FRAMES = 36  # half a second: for each move, and for each hold


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", nargs="?", default="leap")
    station = with_headset(load_station(parser.parse_args().station))
    hand = next(device for device in station.actuated if device.kind == "hand")
    tips = next(iter(station.teleop.headsets.values())).fingertips
    retargeter = Retargeter(station.model(), hand, tips, "right")
    points = SHAPES["open"]
    is_met = True
    for name, shape in SHAPES.items():
        frames = [*np.linspace(points, shape, _FRAMES), *[shape] * _FRAMES]
        began = time.thread_time()
        for points in frames:
            joints = retargeter.step(points)
        seconds = (time.thread_time() - began) / len(frames)
        line = f"{name:7} {seconds * 1e3:.2f} ms a frame"
        is_met &= seconds < _MOST_TIME
        if name in tips:
            positions = retargeter.tips_at(joints)
            gap = float(np.linalg.norm(positions[list(tips).index(name)] - positions[0]))
            line += f", tips {gap * 1e3:.1f} mm apart"
            is_met &= gap < _WIDEST_PINCH
        print(line)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
