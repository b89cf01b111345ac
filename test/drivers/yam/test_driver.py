"""The `yam` driver against its emulator."""

import functools
import socket
import threading
from types import SimpleNamespace

import can
import numpy as np
import pytest
from can_arms import hold, reset, until_fault
from processes import wait_for
from repeats import OF_THE_CONNECTION, UNPLUGGING

from robot_io.conformance import Conformance, Rig
from robot_io.hal import DeviceError, Setpoint
from robot_io.nodes.device.standby_line import StandbyLine
from robot_io.runtime.standby import Standby
from robot_io.timing import clock
from robot_io_drivers.yam import damiao
from robot_io_drivers.yam.driver import YamDriver

pytestmark = pytest.mark.realtime


def test_a_yam_gives_way_to_another_program():
    with Rig("yam", "arm") as rig:
        hold(rig)
        channel = rig.driver.connection.options["arm"].channel
        goal = damiao.Command(rig.latest.position[0], 0, 80, 5).pack(damiao.DM4340)
        command = can.Message(arbitration_id=1, data=goal, is_extended_id=False)
        with can.Bus(channel, "virtual", ignore_config=True) as other:
            rig.until(lambda: other.send(command) or rig.latest.fault, "a fault")
            assert "another program" in rig.latest.fault
            while other.recv(0):
                pass
            other.send(command)
            rig.tick()
            received = {message.arbitration_id for message in iter(lambda: other.recv(0), None)}
            assert damiao.SERVICE_ID in received and not received & set(range(1, 8))
        rig.until(lambda: rig.latest.target is not None, "it to be held again")
        assert rig.latest.fault


@pytest.mark.parametrize("rounds", [1, 2])
def test_each_round_of_replies_becomes_one_sample_however_late_it_is_read(rounds):
    with Rig("yam", "arm") as rig:
        hold(rig)
        driver = rig.driver
        emulator = driver.connection.emulator
        setpoint = Setpoint(mode="position", position=rig.latest.position)

        def command_and_wait():
            sent = clock.now()
            driver.write(rig.device, setpoint, sent)
            wait_for(lambda: sent < emulator.motors[6].commanded_at < emulator.idle_at)

        step = emulator.step
        emulator.idle_at = 0
        emulator.step = lambda: (step(), setattr(emulator, "idle_at", clock.now()))
        command_and_wait()
        driver.read(rig.device, clock.now())
        command_and_wait()
        driver.read(rig.device, clock.now())
        for _ in range(rounds):
            command_and_wait()
        assert len(driver.read(rig.device, clock.now())) == rounds


@pytest.mark.parametrize(
    ("reads", "rounds"),
    [
        (["12", "3456", "123", "456 1", "23456"], [1, 2, 3]),
        (["12456", "123", "456 123", "456"], [2, 3]),
        (["23456", "1", "23456 1", "23456"], [2, 3]),
        (["132465", "132465"], [1, 2]),
    ],
    ids=["read_midway", "one_is_lost", "the_first_is_lost", "out_of_order"],
)
def test_a_sample_never_mixes_two_rounds_of_replies(reads, rounds, monkeypatch):
    """A read gets the replies of these motors. Each reply's torque is the number of its round."""
    with Rig("yam", "arm") as rig:
        driver = rig.driver
        waiting = []
        monkeypatch.setattr(driver, "_answers", lambda: waiting)
        monkeypatch.setattr(driver, "_send", lambda chain, now: None)
        driver.read(rig.device, clock.now())
        samples = []
        number = 1
        has_begun = False
        for read in reads:
            waiting.clear()
            for motor in (driver._motors[int(digit)] for digit in read.replace(" ", "")):
                number += has_begun and motor.id == 1
                has_begun = True
                waiting.append((motor, motor.reply._replace(torque=number), clock.now()))
            samples += driver.read(rig.device, clock.now())
        assert [sample.effort.tolist() for sample in samples] == [[each] * 6 for each in rounds]


def test_a_yam_carries_its_weight_and_its_time_out_drops_only_an_abandoned_arm():
    with Rig("yam", "arm") as rig:
        motors = rig.driver.connection.emulator.motors
        rig.run(0.03)
        assert {motor.state for motor in motors.values()} == {damiao.OFF}
        motors[2].registers[damiao.TIMEOUT] = bytes(4)
        joints = hold(rig)
        rig.inject("cut", 4)
        rig.until(lambda: "motor 4 (joint4)" in rig.error, "the silent motor to be named")
        rig.run(0.45)
        assert [motors[n].state for n in range(1, 7)] == [damiao.ON] * 3 + [damiao.TIMED_OUT] * 3
        assert joints.position[:3] == pytest.approx(rig.device.home[:3], abs=0.02)
        assert np.abs(joints.effort[1:3]).min() > 80 * 0.02  # its gain alone would have sagged

        rig.inject("none")
        until_fault(rig, "had no command for 400 ms")
        reset(rig)
        assert [motors[n].state for n in range(1, 7)] == [damiao.ON] * 3 + [damiao.OFF] * 3
        hold(rig)
        rig.until(lambda: motors[2].state == damiao.TIMED_OUT or clock.sleep(0.45), "the time-out")
        until_fault(rig, "had no command for 400 ms")


def test_a_yam_holds_after_an_exit_and_the_next_driver_takes_that_over():
    with Rig("yam", "arm") as rig:
        joints = hold(rig)
        driver = rig.driver
        motors = driver.connection.emulator.motors
        home = pytest.approx(rig.device.home, abs=0.01)
        driver.close()
        clock.sleep(0.5)
        assert motors[2].state == damiao.ON and joints.position == home
        driver.open()
        rig.until(lambda: any(motors[2].registers[damiao.TIMEOUT]), "the time-out to be armed")
        assert rig.fresh().target == home and joints.position == home

        stiff = Setpoint(mode="pd", position=joints.position, kp=np.full(6, 900), kd=np.ones(6))
        with pytest.raises(DeviceError, match="kp of at most 500"):
            driver.write(rig.device, stiff, clock.now())

        rig.inject("power", 2)
        until_fault(rig, r"has lost its power")
        rig.run(0.05)
        assert motors[2].state == damiao.OFF

        driver.close()
        motors[5].registers |= damiao.DM4340.registers
        with pytest.raises(
            DeviceError, match=r"motor 5 \(joint5\) is not set up as a YAM's DM4310"
        ):
            driver.open()


def test_a_yam_that_will_not_hold_after_an_exit_says_so():
    with Rig("yam", "arm") as rig:
        hold(rig)
        assert [i.firmware for i in rig.driver.identify(rig.device)] == ["5017"] * 6
        rig.inject("cut", 5)
        with pytest.raises(DeviceError, match=r"motor 5 \(joint5\).* Support the arm"):
            rig.disconnect()


def test_a_yam_is_held_by_its_standby_when_its_node_is_lost(tmp_path):
    with Rig("yam", "arm") as rig, socket.socket(socket.AF_UNIX) as listener:
        path = str(tmp_path / "s")
        listener.bind(path)
        listener.listen()
        joints = hold(rig)
        lost = rig.driver
        motors = lost.connection.emulator.motors
        ending = threading.Event()
        spare = SimpleNamespace(driver=YamDriver(lost.connection), close=lambda: None)
        spare.open = functools.cache(spare.driver.open)
        standby = Standby(rig._plan, rig._station, listener, lambda: spare, ending.is_set)
        thread = threading.Thread(target=standby.run)
        thread.start()
        line = StandbyLine(path)

        def is_answered():
            line.beat(False, clock.now())
            return line.answered_at > 0

        try:
            rig.until(is_answered, "the standby's answer")
            before = joints.position
            line.close()  # as its death would, and it ticks no more
            clock.sleep(0.7)
            assert [motors[n].state for n in range(1, 7)] == [damiao.ON] * 6
            assert joints.position == pytest.approx(before, abs=0.01)
        finally:
            line.close()
            ending.set()
            thread.join()
        spare.driver.close()
        lost.stop(rig.device, "limp", clock.now())


def test_a_yams_grip_is_bounded():
    with Rig("yam", "gripper") as rig:
        joints = hold(rig)
        motor = rig.driver.connection.emulator.motors[7]
        rig.setpoint = Setpoint(mode="position", position=np.array([0.1]), velocity=np.zeros(1))
        rig.until(
            lambda: joints.position[0] > 0.0474 and abs(joints.velocity[0]) < 1e-3, "the end stop"
        )
        angle = rig.fresh().position[0] * damiao.GRIPPER_GEAR
        command = motor.command
        force = command.kp * (command.position - angle) * damiao.GRIPPER_GEAR
        assert force == pytest.approx(rig.device.limits.effort[0], rel=0.2)


class TestYam(Conformance):
    station = "extends: yam"
    device = "arm"
    long_tests = UNPLUGGING  # on a CAN bus, it is the same as silence


class TestYamGripper(Conformance):
    station = "extends: yam"
    device = "gripper"
    tolerance = 0.0005
    long_tests = OF_THE_CONNECTION
