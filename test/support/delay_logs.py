"""Logs with a known delay, and the command that finds it."""

import json

import numpy as np
from click.testing import CliRunner

from robot_io.cli import command

TIMES = np.arange(0, 12, 0.02)


def latency(*arguments):
    words = ["latency", *map(str, arguments), "--json"]
    return json.loads(CliRunner().invoke(command, words, catch_exceptions=False).stdout)


def wander(times):
    return np.sin(1.3 * times) + 0.5 * np.sin(3.1 * times + 1) + 0.2 * np.sin(7.7 * times)


def log(header="time,target_x,actual_x", delimiter=",", scale=1):
    rows = zip(TIMES * scale, wander(TIMES), wander(TIMES - 0.123), strict=True)
    return "\n".join([header, *(delimiter.join(f"{v:.5f}" for v in row) for row in rows)]) + "\n"
