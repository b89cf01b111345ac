"""CSVs as ROS's tools write them."""

import numpy as np
import pytest
from foreign_bags import DELAY, JOINTS, position

from robot_io import InputError
from robot_io.hal.device import Device, JointLimits, ModelJoint
from robot_io.sim2real.logs.columns import Columns
from robot_io.sim2real.logs.files import read_csv
from robot_io.sim2real.logs.latency import measure

TIMES = np.arange(300) / 50
ARM = Device(
    name="arm",
    kind="arm",
    rate=50,
    joints=tuple(sorted(JOINTS)),
    limits=JointLimits(velocity=(9, 9, 9)),
    model_joints=(ModelJoint(-2, 2),) * 3,
    home=(0, 0, 0),
)


def cells(time, joints=JOINTS):
    return [f"{position(joint, time):.4f}" for joint in joints]


def rostopic(start=1_700_000_000):
    header = ["%time", "field.header.seq", "field.header.stamp", "field.header.frame_id"]
    header += [f"field.joint_names{index}" for index in range(3)]
    for part in ("desired", "actual", "error"):
        header += [f"field.{part}.{a}{i}" for a in ("positions", "velocities") for i in range(3)]
        header.append(f"field.{part}.time_from_start")
    yield header
    for number, time in enumerate(TIMES):
        stamp = start * 10**9 + number * 20_000_000
        rest = [0, 0, 0, 0]
        points = [*cells(time + DELAY), *rest, *cells(time), *rest, 0, 0, 0, *rest]
        yield [stamp + 900, number, stamp, "", *JOINTS, *points]


def plotjuggler(topic="/forward_position_controller/commands"):
    header = ["__time", *(f"{topic}/data[{i}]" for i in range(3)), f"{topic}/layout/data_offset"]
    header += ["/joint_states/header/stamp"]
    fields = ("effort", "position", "velocity")
    yield header + [f"/joint_states/{joint}/{field}" for joint in JOINTS for field in fields]
    for time in TIMES:
        yield [f"{1.7e9 + time:.6f}", *cells(time + DELAY, JOINTS[::-1]), 0, *[""] * 10]
        stamp = f"{1.7e9 + time + 0.007:.6f}"
        states = [cell for value in cells(time + 0.007) for cell in ("nan", value, 0)]
        yield [stamp, "", "", "", "", stamp, *states]


def ros2_echo():
    yield ["WARNING: topic [/controller_state] does not appear to be published yet"]
    for number, time in enumerate(TIMES):
        stamp = [1_700_000_000 + number // 50, number % 50 * 20_000_000]
        yield [*stamp, "", *JOINTS, *cells(time + DELAY), 0, 0, *cells(time), 0, 0]


BY_NUMBER = Columns(commanded=("7", "8", "9"), measured=("12", "13", "14"))


def saved(write, rows):
    return write("log.csv", "\n".join(",".join(map(str, row)) for row in rows))


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (rostopic, Columns()),
        (lambda: rostopic(start=0), Columns()),  # on a simulator's clock
        (plotjuggler, Columns()),
        (lambda: plotjuggler("/command"), Columns()),
        (ros2_echo, BY_NUMBER),
    ],
)
def test_each_joint_is_paired_and_named(write, rows, columns):
    file = saved(write, rows())
    delays = [pair.found.delay for pair in measure(file, columns, 0.5)]
    assert delays == pytest.approx([DELAY] * 3, abs=0.002)
    track = read_csv(file, columns, {"arm": ARM}).tracks["arm"]
    for index, joint in enumerate(ARM.joints):
        commanded = position(joint, track.sent_times + DELAY)
        np.testing.assert_allclose(
            track.position[:, index], position(joint, track.times), atol=0.02
        )
        np.testing.assert_allclose(track.sent[:, 0, index], commanded, atol=0.02)


def test_a_pid_controllers_set_point_is_its_command(write):
    fields = ("set_point", "process_value", "process_value_dot", "error", "time_step", "command")
    rows = [["%time", *(f"field.{field}" for field in fields)]]
    for time in TIMES:
        rows.append([round(time * 1e9), cells(time + DELAY)[0], cells(time)[0], 0, 0, 0.02, 5])
    (pair,) = measure(saved(write, rows), Columns(), 0.5)
    assert pair.found.delay == pytest.approx(DELAY, abs=0.002)


def test_the_user_can_say_whose_a_column_is(write):
    file = saved(write, [["t", "a", "b"], *([t, *cells(t)[:2]] for t in TIMES)])
    with pytest.raises(InputError, match="JOINT=COLUMN"):
        read_csv(file, Columns(commanded=["a"], measured=["b"]), {"arm": ARM})
    recording = read_csv(file, Columns(commanded=["a"], measured=["wrist=b"]), {"arm": ARM})
    assert np.isfinite(recording.tracks["arm"].position[0]).tolist() == [False, False, True]


def test_a_first_row_with_nothing_but_a_time_is_no_row_of_units(write):
    header, *rows = plotjuggler()
    file = saved(write, [header, ["1699999999.99", *["nan"] * 14], *rows])
    assert measure(file, Columns(), 0.5)[0].found.delay == pytest.approx(DELAY, abs=0.002)
