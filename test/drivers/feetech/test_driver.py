"""The `feetech` driver, against what real STS3215s do."""

import msgspec
import numpy as np
import pytest
from servo_benches import TICK, at, hold, once_rebooted, push, raw_bus, snapshot, wheels

from robot_io.conformance import Rig
from robot_io.hal import DeviceError
from robot_io.timing import clock
from robot_io_drivers.common.servo.register import Register

pytestmark = pytest.mark.realtime
P_GAIN = Register(21)
OVERLOAD_TIME = Register(35)
GOAL = Register(42, 2)
MAX_ACCELERATION = Register(85)
OVERLOADED = 32


def kit(write, truth, more=""):
    devices = f"arm: {{hardware: {{emulated: {{{truth}}}}}}}, {more}"
    return write("kit.yaml", f"extends: so101\nscene: null\ndevices: {{{devices}}}")


def test_a_servo_that_has_counted_a_turn_stays_where_it_is_when_powered(write):
    truth = "emulated: {servos: {a: {turns: 1}, b: {turns: -1}}}"
    servos = {"a": {}, "b": {}, "c": {"zero": 4000}}
    with Rig(wheels(write, "feetech", servos, "arm", more=truth), "arm") as rig:
        rig.move({"c": 0.5})  # through its seam
        rig.fresh()
        rig.setpoint = at(*rig.fresh().position)
        rig.run(0.3)
        joints = rig.world.joints("abc")
        assert joints.powered.all()
        assert joints.position == pytest.approx([0, 0, 0.5], abs=3 * TICK)


def test_a_servo_that_is_pushed_over_its_seam_comes_back_the_short_way(write):
    path = wheels(write, "feetech", {"a": {"zero": 4090}}, "arm")
    model = path.with_name("wheels.xml")
    model.write_text(model.read_text().replace("<joint ", '<joint stiffness="1" springref="0.5" '))
    with Rig(path, "arm") as rig:
        rig.move([0])
        rig.fresh()
        rig.fresh()
        rig.setpoint = at(0)
        rig.until(lambda: rig.latest.position[0] > 20 * TICK, "the spring to pull it over")
        for _ in range(2):
            rig.run(0.2)
            assert not rig.error
            assert 0 < rig.world.joints("a").position[0] < 0.1
            rig.reopen()
            assert not rig.fresh().fault


def test_a_powered_servo_that_is_a_turn_out_is_refused_and_can_be_freed(write):
    with Rig(wheels(write, "feetech", {"a": {}}, "arm"), "arm") as rig:
        rig.driver.write(rig.device, at(*rig.fresh().position), clock.now())
        rig.block("a")
        rig.inject("turn")
        rig.reopen()
        rig.fresh()
        with pytest.raises(DeviceError, match="has counted a whole turn"):
            rig.driver.write(rig.device, at(0), clock.now())
        rig.driver.stop(rig.device, "limp", clock.now())
        rig.block("a", False)
        hold(rig, [0.1])


def test_a_grasp_keeps_its_force_with_lerobots_overload_threshold(write):
    with Rig(kit(write, "registers: lerobot", "gripper: {limits: {effort: 1}}"), "gripper") as rig:
        with raw_bus(rig) as bus:
            bus.store(6, {OVERLOAD_TIME: 10})  # 0.1 s for 2, to keep this short
            rig.block("gripper")
            bus.write(6, GOAL, 1900)  # as a LeRobot that was killed would leave it
            while not snapshot(bus, 6).table[65] & OVERLOADED:
                pass
        for _ in range(2):
            rig.reopen()
            assert not rig.fresh().fault
            assert push(rig, "gripper", -0.4) == pytest.approx(-1, abs=0.01)
            assert not any(sample.fault for sample in rig.run(0.3))
            assert rig.world.joints(["gripper"]).effort == pytest.approx([-1], abs=0.01)
            rig.driver.stop(rig.device, "hold", clock.now())
            rig.setpoint = None


def test_a_jammed_arm_joint_trips_its_overload_and_limp_frees_it(write):
    with Rig(wheels(write, "feetech", {"a": {}}, "arm"), "arm") as rig:
        with raw_bus(rig) as bus:
            bus.store(1, {OVERLOAD_TIME: 10})
        rig.reopen()
        push(rig, "a", 1)
        rig.until(lambda: "overload" in rig.latest.fault, "the fault")
        rig.setpoint = None
        rig.driver.stop(rig.device, "limp", clock.now())
        assert not rig.fresh().fault
        assert not rig.world.joints("a").powered.any()


def test_a_factory_servo_runs_as_under_lerobot_and_its_eeprom_is_left_alone(write):
    truth = "emulated: {registers: factory}"
    path = wheels(write, "feetech", {"a": {}}, "arm", more=truth, limits="velocity: 1")
    with Rig(path, "arm") as rig:
        start = rig.fresh().position[0]  # truly 0, but the factory leaves an offset
        rig.setpoint = at(start + 1.2)
        speeds = []
        truth = rig.world.joints("a")
        rig.until(lambda: speeds.append(truth.velocity[0]) or truth.position[0] > 1, "arrival")
        assert np.percentile(speeds, 75) == pytest.approx(1.5, abs=0.15)
        rig.until(lambda: abs(truth.goal[0] - 1.2) <= TICK, "the end of its profile")
        rig.until(lambda: abs(truth.position[0] - 1.2) < 0.03, "rest")
        rig.run(0.1)
        assert push(rig, "a", 0.2) == pytest.approx(0.2 * 6, rel=0.05)
        law = rig.driver.servo_laws(rig.device)[0]
        assert (law.stiffness, law.damping, law.effort) == pytest.approx((6, 0.61, 2.2), rel=0.02)
        assert (law.speed, law.acceleration) == pytest.approx((1.5, 39), rel=0.01)
        with raw_bus(rig) as bus:
            assert snapshot(bus, 1).table[41] == 254, "register 85 clamps it"
            rig.inject("power_cycle")
            booted = once_rebooted(bus, 1)
            assert P_GAIN.decode(booted.table) == 32
            assert MAX_ACCELERATION.decode(booted.table) == 50


def test_a_glitch_is_not_reported_and_overheating_is(write):
    with Rig(wheels(write, "feetech", {"a": {}}, "arm"), "arm") as rig:
        rig.setpoint = at(*rig.fresh().position)
        rig.inject("warm", 60)
        rig.inject("glitch", 2)
        samples = rig.run(0.7)
        rig.until(lambda: rig.latest.temperature[0] >= 60, "the warmth to be read")
        samples.append(rig.latest)
        assert max(sample.temperature[0] for sample in samples) == 60
        assert not any(sample.fault for sample in samples)
        rig.inject("overheat")
        rig.until(lambda: "overheating" in rig.latest.fault, "the fault")
        assert rig.latest.temperature[0] > 70


def test_mixed_firmware_is_named_and_not_the_cable(write):
    truth = 'emulated: {supply: 4.4, servos: {b: {firmware: "3.9"}}}'
    with Rig(wheels(write, "feetech", {"a": {}, "b": {}}, "arm", more=truth), "arm") as rig:
        assert "firmware" in rig.driver.report(rig.device).warning
        first, second = rig.driver.identify(rig.device)
        assert (first.part, first.model, first.firmware) == ("a", "STS3215", "3.10")
        assert not first.problem
        assert "firmware 3.9" in second.problem
        assert first.supply == 4.4 < first.supply_range[0] < 5
        assert not rig.world.joints("ab").powered.any()
        rig.inject("silent_servo", 2)
        rig.until(lambda: "firmware 3.9" in rig.error, "the cause")


@pytest.mark.parametrize("driver", ["feetech", "dynamixel"])
def test_an_arms_effort_limit_bounds_its_effort_but_not_its_speed_nor_the_next_run(write, driver):
    servos = {"a": {"model": "XL430-W250"} if driver == "dynamixel" else {}}
    path = wheels(write, driver, servos, "arm", limits="velocity: 6, effort: 0.3")
    with Rig(path, "arm") as rig:
        truth = rig.world.joints("a")
        rig.fresh()
        rig.setpoint = at(2.9)
        rig.until(lambda: truth.velocity[0] > 1.6, "more speed than a fixed duty gives", timeout=2)
        assert push(rig, "a", 1) == pytest.approx(0.3, abs=0.01)
        assert rig.driver.servo_laws(rig.device)[0].effort == pytest.approx(0.3, abs=0.01)
        rig.driver.stop(rig.device, "hold", clock.now())
        rig.setpoint = None

        unlimited = msgspec.structs.replace(rig.device.limits, effort=(20.0,))
        rig.device = msgspec.structs.replace(rig.device, limits=unlimited)
        rig._station.devices["arm"] = rig.device
        rig.reopen()
        assert push(rig, "a", 1) > 1.4


def test_a_servo_is_never_powered_in_the_wheel_mode_that_clears_its_count(write, monkeypatch):
    truth = "emulated: {servos: {a: {turns: 1}}}"
    with Rig(wheels(write, "feetech", {"a": {}}, "arm", more=truth), "arm") as rig:
        bus = rig.driver.bus
        write_all = rig.driver.bus.write_all
        rig.fresh()

        def lose_the_way_back(register, values):
            if (register.address, values) != (33, {1: 0}):
                write_all(register, values)

        with monkeypatch.context() as patch:
            patch.setattr(bus, "write_all", lose_the_way_back)
            with pytest.raises(DeviceError, match="did not take its mode"):
                rig.driver.write(rig.device, at(0), clock.now())
        rig.driver.write(rig.device, at(0), clock.now())
        assert snapshot(bus, 1).mode == "position"
