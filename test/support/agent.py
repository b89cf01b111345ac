"""A user's program on one of the computers: it answers each line of Python with a line of JSON."""

import json
import os
import sys
import time
import traceback

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from observer import Observer
from robot_io_msgs.msg import JointCommand

import robot_io
from robot_io.ipc.operator import Operator
from robot_io.ipc.run_folder import RunFolder
from robot_io.timing import clock

time.sleep = clock.sleep  # the other fails under libfaketime


def operator():
    return Operator.of(RunFolder.find_one(None))


def frames(robot, device, field, count):
    """Each sample's stamp and a few of its values, by its sequence number."""
    found = {}
    while len(found) < count:
        if sample := robot.observe().get(device):
            values = np.ravel(getattr(sample, field))[::997]
            found[sample.sequence] = sample.stamp, values.tolist()
        robot.sleep(0.003)
    return found


names = globals() | {
    "DiagnosticArray": DiagnosticArray,
    "JointCommand": JointCommand,
    "Observer": Observer,
}
for line in sys.stdin:
    try:
        answer = {"value": eval(line, names)}
    except robot_io.StationError as refusal:
        answer = {"value": f"refused: {refusal}"}
    except Exception:
        answer = {"failure": traceback.format_exc()}
    print(json.dumps(answer, default=repr), flush=True)
os._exit(0)  # whatever threads it has started
