"""What the Piper and the YAM do beyond the conformance suite."""

import functools
import socket
import threading
from types import SimpleNamespace

import can
import numpy as np
import pytest

from robot_io.conformance import Rig
from robot_io.hal import DeviceError, Setpoint
from robot_io.nodes.device.standby_line import StandbyLine
from robot_io.runtime.standby import Standby
from robot_io.timing import clock
from robot_io_drivers.yam import damiao
from robot_io_drivers.yam.driver import YamDriver

pytestmark = pytest.mark.realtime


def hold(rig):
    """Powers it where it is, and leaves it holding. Returns the world's joints."""
    position = rig.fresh().position
    rig.setpoint = Setpoint(mode="position", position=position, velocity=0 * position)
    rig.until(lambda: rig.latest.target is not None, "power")
    rig.setpoint = None
    rig.driver.stop(rig.device, "hold", clock.now())
    return rig.world.joints(rig.device.joints)


def until_fault(rig, text):
    rig.until(lambda: rig.latest.fault, "a fault")
    assert text in rig.latest.fault
    with pytest.raises(DeviceError, match=text):
        rig.driver.write(rig.device, Setpoint(mode="position", position=np.zeros(6)), clock.now())


def reset(rig):
    rig.driver.clear_fault(rig.device)
    rig.until(lambda: not rig.fresh().fault, "the reset")


def test_a_piper_names_its_stops_and_no_reset_drops_it():
    with Rig("piper", "arm") as rig:
        joints = hold(rig)
        home = pytest.approx(rig.device.home, abs=0.005)
        rig.inject("freeze")
        rig.until(lambda: "frame 0x2a6" in rig.error, "the frozen joints to be named")
        assert not rig.run(0.03)
        rig.inject("none")

        rig.driver.clear_fault(rig.device)
        rig.inject("collision", 3)
        until_fault(rig, "joint3 has tripped its collision protection")
        reset(rig)
        hold(rig)
        rig.inject("status", 14)
        until_fault(rig, "controller is too hot")
        with pytest.raises(DeviceError, match="it would fall"):
            rig.driver.clear_fault(rig.device)
        assert rig.run(0.1)[-1].fault and joints.position == home

        rig.inject("power")
        rig.until(lambda: not joints.effort.any(), "it to go limp")
        rig.until(lambda: not rig.driver._parts["arm"].powered, "the driver to notice")
        reset(rig)  # with nothing left to drop
        assert not joints.effort.any()


def test_a_piper_stays_faulted_when_its_error_passes():
    with Rig("piper", "arm") as rig:
        hold(rig)
        rig.inject("status", 5)
        until_fault(rig, "lost touch")
        rig.inject("status", 0)
        assert "lost touch" in rig.run(0.05)[-1].fault
        reset(rig)
        joints = hold(rig)
        rig.inject("power")
        until_fault(rig, "joint1 has lost its power")
        assert not joints.effort.any()


def test_a_piper_neither_jumps_as_it_powers_up_nor_moves_at_a_reset():
    with Rig("piper", "arm") as rig:
        start = rig.fresh().position
        joints = rig.world.joints(rig.device.joints)
        goal = start + np.eye(6)[0] * 0.3
        rig.setpoint = Setpoint(mode="position", position=goal, velocity=0 * goal)
        rig.until(lambda: rig.latest.target is not None, "power")
        assert rig.fresh().target[0] < start[0] + 0.1
        rig.driver.interrupt(rig.device)
        until_fault(rig, "before it had joined")
        rig.setpoint = None
        reset(rig)
        hold(rig)

        rig.setpoint = Setpoint(mode="position", position=goal + np.eye(6)[0], velocity=0 * goal)
        rig.inject("collision", 1)
        until_fault(rig, "collision protection")
        rig.setpoint = None
        rig.run(0.1)
        stopped = joints.position
        reset(rig)
        rig.run(0.15)
        assert joints.position == pytest.approx(stopped, abs=0.05)


def restart_driver(rig):
    """Its emulator lives in the driver's process, so `reopen` would make that anew too."""
    rig.driver.close()
    rig.driver.open()


def test_a_pipers_efforts_are_true_on_old_and_new_firmware():
    with Rig("piper", "arm") as rig:
        for revision in (2, 3):
            rig.inject("firmware", revision)
            restart_driver(rig)
            joints = hold(rig)
            rig.run(0.3)
            assert np.abs(joints.effort[1:3]).min() > 1
            assert rig.fresh().effort == pytest.approx(joints.effort, abs=0.3)
            whole, *drives = rig.driver.identify(rig.device)
            assert whole.firmware == f"1.8-{revision}" and not whole.problem
            assert [(d.part, d.supply) for d in drives] == [(j, 24) for j in rig.device.joints]


def test_a_piper_whose_gripper_has_no_stroke_is_refused():
    with Rig("piper", "gripper") as rig:
        rig.inject("no_stroke")
        with pytest.raises(DeviceError, match="stroke has not been set"):
            restart_driver(rig)


def test_a_piper_that_is_found_just_past_its_limits_is_held_at_them():
    """Folded, it rests on the ends of joints 2 and 3, and it refuses a goal past them."""
    with Rig("piper", "arm") as rig:
        goal = hold(rig).position
        goal[[0, 2]] = 0.2, 0.004
        rig.setpoint = Setpoint(mode="position", position=goal, velocity=0 * goal)
        rig.until(lambda: rig.latest.position[0] > 0.19, "joint 1 to move")
        assert not rig.driver.report(rig.device).warning


def test_a_piper_may_not_be_too_slow_for_its_setpoints(write):
    station = write("slow.yaml", "extends: piper\ndevices: {arm: {hardware: {speed: 10}}}")
    with pytest.raises(DeviceError, match=r"velocity limit to 0\.3"):
        Rig(station, "arm")


@pytest.mark.parametrize("station", ["piper", "yam"])
def test_a_motion_that_was_cut_off_is_not_taken_up_again(station):
    with Rig(station, "arm") as rig:
        position = hold(rig).position
        rig.setpoint = Setpoint(mode="position", position=position, velocity=np.full(6, 0.01))
        rig.inject("silence")
        rig.until(lambda: rig.error, "the silence")
        for _ in range(round(0.1 * rig.device.rate)):  # counted, since a stall would cut it short
            rig.tick()
        rig.inject("none")
        until_fault(rig, "cut off in a motion")


def test_a_yam_gives_way_to_another_program():
    with Rig("yam", "arm") as rig:
        hold(rig)
        channel = rig.driver.connection.options["arm"].channel
        goal = damiao.Command(rig.latest.position[0], 0, 80, 5).pack(damiao.DM4340)
        command = can.Message(arbitration_id=1, data=goal, is_extended_id=False)
        with can.Bus(channel, "virtual", ignore_config=True) as rival:
            rig.until(lambda: rival.send(command) or rig.latest.fault, "a fault")
            assert "another program" in rig.latest.fault
            while rival.recv(0):
                pass
            rival.send(command)
            rig.tick()
            received = {message.arbitration_id for message in iter(lambda: rival.recv(0), None)}
            assert damiao.SERVICE_ID in received and not received & set(range(1, 8))
        rig.until(lambda: rig.latest.target is not None, "it to be held again")
        assert rig.latest.fault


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
        listener.bind(path := str(tmp_path / "s"))
        listener.listen()
        joints = hold(rig)
        lost = rig.driver
        motors = lost.connection.emulator.motors
        ending = threading.Event()
        spare = SimpleNamespace(driver=YamDriver(lost.connection), close=lambda: None)
        spare.open = functools.cache(spare.driver.open)
        standby = Standby(rig._plan, rig._station, listener, lambda: spare, ending.is_set)
        (thread := threading.Thread(target=standby.run)).start()
        try:
            line = StandbyLine(path)
            rig.until(lambda: line.beat(False, clock.now()) or line.is_watched(clock.now()), "it")
            before = joints.position
            line.close()  # as its death would, and it ticks no more
            clock.sleep(0.7)
            assert [motors[n].state for n in range(1, 7)] == [damiao.ON] * 6
            assert joints.position == pytest.approx(before, abs=0.01)
        finally:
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
