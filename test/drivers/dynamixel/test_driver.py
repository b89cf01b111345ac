"""The `dynamixel` driver and the built-in stations, against real servos and their makers' code."""

import json
import math

import numpy as np
import pytest
from servo_benches import TICK, at, pose, push, raw_bus, snapshot, wheels

from robot_io.bringup.calibration import servos as calibration
from robot_io.bringup.scan.servo_buses import bus_of
from robot_io.conformance import Rig
from robot_io.hal import DeviceError
from robot_io.timing import clock
from robot_io_drivers.common.servo.register import Register
from robot_io_drivers.dynamixel import table

pytestmark = pytest.mark.realtime


def recalibrate(rig, path, reach):
    """What `calibrate servos` does, for a sweep of each joint to ±`reach` about where it is."""
    found = bus_of(str(path), rig.device.name)
    joints = found.joints(calibrated=False)
    middle = rig.world.by_hand(rig.device).copy()
    with raw_bus(rig) as bus:
        calibration.read_snapshots(bus, joints)
        sweeps = {joint.id: calibration.Sweep(bus.snapshots[joint.id]) for joint in joints}
        for side in (1, -1, 0):
            rig.move(middle + side * reach)
            for servo, sweep in sweeps.items():
                sweep.add(snapshot(bus, servo).position)
        motors = {j.name: calibration.fit(found.driver, bus, j, sweeps[j.id]) for j in joints}
        calibration.store(bus, calibration.plan_writes(found.driver, bus, joints, motors))
        return motors, [snapshot(bus, joint.id) for joint in joints]


def test_recalibrating_a_reversed_servo_centres_it(write):
    entry = {"id": 1, "drive_mode": 1, "homing_offset": 300, "range_min": 0, "range_max": 4095}
    write("c.json", json.dumps({"a": entry}))
    path = wheels(write, "dynamixel", {"a": {"mode": "multi_turn"}}, more="calibration: c.json")
    with Rig(path, "leader") as rig:
        rig.move([0.4])
        motors, (after,) = recalibrate(rig, path, 0.5)
        assert after.position == pytest.approx(2047, abs=1)
        assert motors["a"].drive_mode == 1
        rig.reopen()  # with the old file, whose offset is no longer the servo's
        assert pose(rig, [0.2]) == pytest.approx([0.2], abs=TICK)


def test_a_servo_that_takes_its_offset_another_way_is_caught(write, monkeypatch):
    path = wheels(write, "dynamixel", {"a": {"mode": "multi_turn", "reversed": True}})
    with Rig(path, "leader") as rig:
        rig.move([0.4])
        monkeypatch.setattr(table, "REVERSED", 0)  # so the driver expects it to be added
        monkeypatch.setattr(
            "robot_io_drivers.common.servo.joints.ServoJoint.asks_for_reversal", False
        )
        with pytest.raises(DeviceError, match=r"reports .* where .* was expected"):
            recalibrate(rig, path, 0.5)
        with raw_bus(rig) as bus:
            assert table.HOMING_OFFSET.decode(snapshot(bus, 1).table) == 0


def test_calibrating_a_new_koch_leader_reverses_its_elbow_as_lerobot_does(write):
    leader = "leader: {hardware: {emulated: {registers: factory}}}"
    path = write("s.yaml", f"extends: koch\ndevices: {{{leader}}}")
    with Rig(path, "leader") as rig:
        assert "elbow_flex" in rig.driver.report(rig.device).warning
        rig.move([0, 0, 0.2, 0, 0, 0.8])
        motors, before = recalibrate(rig, path, 0.5)
        assert [motor.drive_mode for motor in motors.values()] == [0, 0, 1, 0, 0, 0]
        assert [s.position for s in before] == pytest.approx([2047] * 6, abs=1)
        rig.move({"elbow_flex": 0.5})
        with raw_bus(rig) as bus:
            assert snapshot(bus, 3).position == pytest.approx(2047 + 0.3 / TICK, abs=2)


@pytest.mark.parametrize(
    ("device", "closed", "opened"), [("left", 0.6197, 1.6214), ("right_leader", -0.0552, 0.8298)]
)
def test_alohas_grippers_open_and_close_at_interbotixs_angles(device, closed, opened):
    gripper = bus_of("aloha", device).joints(calibrated=True)[-1]
    ends = [gripper.position(2048 + angle / TICK) for angle in (closed, opened)]
    assert ends == pytest.approx([0, 0.036], abs=1e-4)


@pytest.mark.parametrize(("joint", "ticks"), [(1, (841, 2867)), (2, (898, 3094)), (4, (830, 3504))])
def test_alohas_uneven_ranges_lie_the_way_that_interbotixs_limits_do(joint, ticks):
    servo = bus_of("aloha", "left").joints(calibrated=True)[joint]
    ends = (servo.model.lower, servo.model.upper)
    assert [servo.position(tick) for tick in ticks] == pytest.approx(ends, abs=0.005)


def test_gellos_offsets_and_signs_carry_over_as_the_docs_say(write):
    offset = 3 * math.pi / 2
    sign = -1
    ticks = 3500
    servos = {"a": {"zero": round(offset * 2048 / math.pi), "sign": sign}}
    (joint,) = bus_of(str(wheels(write, "dynamixel", servos)), "leader").joints(calibrated=True)
    assert joint.position(ticks) == pytest.approx((ticks / 2048 * math.pi - offset) * sign)


def test_each_leap_hand_gets_its_makers_current(write):
    models = "if_mcp: {model: XL330-M288}, mf_mcp: {model: XC330-M288}"
    hand = f"hand: {{hardware: {{servos: {{{models}}}}}}}"
    with Rig(write("s.yaml", f"extends: leap\nscene: null\ndevices: {{{hand}}}"), "hand") as rig:
        rig.driver.write(rig.device, at(*rig.fresh().position), clock.now())
        with raw_bus(rig, 4_000_000) as bus:
            currents = [table.GOAL_CURRENT.decode(snapshot(bus, servo).table) for servo in (1, 5)]
        assert currents == pytest.approx([350, 550], abs=1)


def test_a_koch_grasp_stays_within_what_its_servo_can_bear(write):
    with Rig(write("s.yaml", "extends: koch\nscene: null"), "gripper") as rig:
        rig.move([1.5])
        rig.fresh()
        assert push(rig, "gripper", -1.5) == pytest.approx(-0.35 * 0.52, abs=0.005)
        identities = rig.driver.identify(rig.driver.connection.devices[0])
        assert [(i.model[:5], i.supply) for i in identities[1:3]] == [("XL430", 12), ("XL330", 5)]
        assert all(i.supply_range[0] < i.supply <= i.supply_range[1] for i in identities)


def test_a_voltage_that_a_servo_only_notes_stops_nothing(write):
    path = wheels(write, "dynamixel", {"a": {"model": "XL430-W250"}}, "arm")
    with Rig(path, "arm") as rig:
        rig.setpoint = at(*rig.fresh().position)
        rig.inject("supply", 17, seconds=0.1)
        rig.until(lambda: "input voltage" in rig.driver.report(rig.device).warning, "the warning")
        assert not rig.fresh().fault


def pendulums(write, logs):
    """BAM's bench, once for each log. Those that are dropped part-way are a device of their own."""
    bodies = "".join(
        f'<body pos="{index} 0 1"><joint name="j{index}" axis="0 1 0" range="-3 3"/>'
        f'<geom size="0.005" pos="0 0 {-log["length"]}" mass="{log["mass"]}"/></body>'
        for index, log in enumerate(logs)
    )
    write("m.xml", f'<mujoco><compiler angle="radian"/><worldbody>{bodies}</worldbody></mujoco>')
    servos = {f"j{i}": {"id": i, "pid": [log["kp"], 0, 0]} for i, log in enumerate(logs)}
    bus = {"driver": "dynamixel", "baud": 4_000_000, "servos": servos}
    devices = {}
    for name, hardware in (("held", bus), ("dropped", "held")):
        drops = name == "dropped"
        chosen = [
            i for i, log in enumerate(logs) if (log["trajectory"] == "lift_and_drop") == drops
        ]
        devices[name] = {
            "kind": "hand",
            "joints": [f"j{index}" for index in chosen],
            "rate": 100,
            "limits": {"velocity": 100},
            "hardware": hardware,
        }
    return write("s.yaml", json.dumps({"model": "m.xml", "devices": devices}))


@pytest.mark.long
def test_the_emulated_xl330_follows_real_logs_far_better_than_a_delay(write, data):
    logs = [json.loads(file.read_text()) for file in sorted((data / "sysid_bam/xl330").iterdir())]
    keys = ("timestamp", "goal_position", "position", "torque_enable")
    real = {
        f"j{index}": np.array([[entry[key] for key in keys] for entry in log["entries"]]).T
        for index, log in enumerate(logs)
    }
    received = {joint: [] for joint in real}
    with Rig(pendulums(write, logs), "held") as rig:
        with raw_bus(rig, 4_000_000) as bus:  # the logs' 7.4 V is over its limit
            for servo in range(len(logs)):
                bus.store(servo, {Register(63): 52})
        rig.inject("supply", logs[0]["vin"])
        rig.reopen()
        rig.run(0.1)
        began = clock.now()
        while clock.now() - began < 6 * clock.SECOND:
            now = clock.now()
            seconds = (now - began) / clock.SECOND
            for device in rig.driver.connection.devices:
                rows = [real[joint] for joint in device.joints]
                try:
                    (state,) = rig.driver.read(device, now)
                except DeviceError:  # this computer has stalled
                    continue
                for joint, position in zip(device.joints, state.position, strict=True):
                    received[joint].append(((state.stamp - began) / clock.SECOND, position))
                if np.interp(seconds, rows[0][0], rows[0][3]) > 0.5:
                    goals = (np.interp(seconds, row[0], row[1]) for row in rows)
                    rig.driver.write(device, at(*goals), now)
                elif state.target is not None:
                    rig.driver.stop(device, "limp", now)
            clock.sleep(0.01 - (clock.now() - now) / clock.SECOND)

    errors = {}
    for log, (joint, (times, goal, position, is_on)) in zip(logs, real.items(), strict=True):
        guesses = [np.interp(times - delay, times, goal) for delay in np.arange(0, 0.5, 0.002)]
        guesses.append(np.interp(times, *np.array(received[joint]).T))
        squares = np.mean((np.array(guesses) - position)[:, is_on > 0] ** 2, axis=1)
        errors[log["kp"], log["trajectory"]] = (squares[-1], squares[:-1].min())
        print(log["kp"], log["trajectory"], np.sqrt(errors[log["kp"], log["trajectory"]]).round(3))
    ours, delayed = np.sqrt(np.mean(list(errors.values()), axis=0))
    print(f"RMS over all logs: {ours:.3f} rad, against {delayed:.3f} for each log's best delay")
    assert ours <= delayed / 2
    assert all(ours < delayed for ours, delayed in errors.values())
