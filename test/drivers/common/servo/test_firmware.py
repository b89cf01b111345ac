"""The emulated servos by themselves, with no bus and no clock."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robot_io_drivers.common.servo.firmware import STEPS_PER_RADIAN, Profile
from robot_io_drivers.dynamixel import table
from robot_io_drivers.dynamixel.firmware import Item, Refusal, XSeries
from robot_io_drivers.dynamixel.motors import SHEETS
from robot_io_drivers.feetech import firmware as sts


def word(value, size=2):
    return value.to_bytes(size, "little", signed=True)


def feetech(**registers):
    servo = sts.Sts3215(1, supply=5.0)
    servo.encoder = 2000
    for name, value in registers.items():
        servo.memory[getattr(sts, name)] = value
    servo.boot()
    return servo


def dynamixel(model="XL330-M288", mode=3):
    servo = XSeries(SHEETS[model], 1)
    servo.encoder = 2000
    servo[Item.MODE] = mode
    servo.boot()
    return servo


def stall(servo, seconds):
    """Runs it with its shaft held. Returns its last torque."""
    for _ in range(round(seconds / 0.05)):
        drive = servo.control(0.05)
        pull = drive.kp * (drive.goal - servo.encoder) / STEPS_PER_RADIAN if drive else 0
        servo.torque = min(max(pull, -drive.max_torque), drive.max_torque) if drive else 0
        servo.warm(0.05)
    return servo.torque


@given(st.floats(-4000, 4000), st.floats(-3400, 3400), st.floats(50, 3400), st.floats(100, 25400))
def test_a_profile_keeps_to_its_limits_and_arrives(goal, velocity, top, most):
    profile = Profile(0, goal, velocity)
    for _ in range(20):
        later = profile.after(0.01, top, most)
        assert abs(later.velocity - profile.velocity) <= most * 0.01 + 0.5
        assert abs(later.velocity) <= max(top, abs(profile.velocity)) + 1e-3
        profile = later
    assert profile.after(2000, top, most) == Profile(goal, goal)


def test_a_feetech_counts_turns_while_limp_and_keeps_them_through_a_new_offset():
    servo = feetech()
    servo.encoder = 4200
    assert servo.read(sts.POSITION, 2) == word(104)
    servo.write(sts.OFFSET, word(100))
    servo.write(sts.PHASE, bytes([28]))
    assert servo.read(sts.POSITION, 2) == word(4096 + 4)
    servo.write(sts.GOAL, word(4))
    assert stall(servo, 0.5) < -2, "its own position is a turn away"
    servo.write(sts.MODE, bytes([1]))
    assert servo.read(sts.POSITION, 2) == word(4)


def test_a_feetech_forgets_a_write_that_another_follows_within_its_tick():
    servo = feetech(MAX_ACCELERATION=254)
    servo.write(sts.SPEED, word(100))
    servo.write(sts.GOAL, word(3000))
    stall(servo, 0.5)
    assert servo.profile.position == 3000
    servo.write(sts.GOAL, word(2000) + word(0) + word(100))
    stall(servo, 0.55)
    assert servo.profile.position == pytest.approx(2950, abs=1)


def test_a_feetech_as_shipped_clamps_its_acceleration():
    servo = feetech()
    servo.write(sts.ACCELERATION, bytes([254]) + word(4000))
    stall(servo, 0.25)
    assert servo.profile.velocity / STEPS_PER_RADIAN / 0.2 == pytest.approx(7.7, abs=0.05)


def test_lerobots_gripper_gives_way_after_two_seconds_of_squeezing():
    servo = feetech(P_GAIN=16, OVERLOAD_OUTPUT=25)
    servo.write(sts.GOAL, word(2000 + round(math.radians(6) * STEPS_PER_RADIAN)))
    assert stall(servo, 1.9) == pytest.approx(0.62, abs=0.01)
    assert stall(servo, 0.5) == pytest.approx(0.45, abs=0.01)
    assert servo.memory[sts.STATUS] == sts.OVERLOADED


def test_a_grasp_can_be_held_for_ten_minutes_and_a_harder_stall_overheats():
    servo = feetech()
    servo.write(sts.OUTPUT_LIMIT, word(441))
    servo.write(sts.GOAL, word(3000))
    assert stall(servo, 600) == pytest.approx(1, abs=0.01)
    servo.write(sts.OUTPUT_LIMIT, word(800))
    assert not all(stall(servo, 1) for _ in range(300))
    assert servo.memory[sts.STATUS] == sts.OVERHEATED

    servo = dynamixel(mode=5)
    servo.write(Item.TORQUE.address, b"\1")
    servo.write(Item.GOAL_CURRENT.address, word(515))
    servo.write(Item.GOAL_POSITION.address, word(3000, 4))
    assert stall(servo, 600) == pytest.approx(0.182, abs=0.001)
    servo.write(Item.GOAL_CURRENT.address, word(1750))
    assert stall(servo, 4) == 0
    assert servo.alert


@pytest.mark.parametrize(
    ("model", "item", "value", "refusal"),
    [
        ("XL330-M288", Item.GOAL_POSITION, 4096, Refusal.LIMIT),
        ("XL330-M288", Item.GOAL_CURRENT, -1751, Refusal.LIMIT),
        ("XL330-M288", Item.GOAL_PWM, 886, Refusal.LIMIT),
        ("XL330-M288", Item.P_GAIN, 16384, Refusal.RANGE),
        ("XL330-M288", Item.POSITION, 0, Refusal.ACCESS),
        ("XL430-W250", Item.MODE, 5, Refusal.RANGE),
    ],
)
def test_a_dynamixel_refuses_and_does_not_clip(model, item, value, refusal):
    servo = dynamixel(model)
    before = bytes(servo.memory)
    assert servo.write(item.address, word(value, item.size)) == refusal
    assert servo.memory == before


def test_the_driver_and_the_emulator_know_the_same_models():
    assert {name: sheet.number for name, sheet in SHEETS.items()} == table.NUMBERS
