from rig import MS

from robot_io.hal import Setpoint
from robot_io.safety.delivery import Delivery
from robot_io.safety.state import Fault

SETPOINT = Setpoint(mode="position")


def test_writes_that_fail_for_a_tenth_of_a_second_without_a_break_are_a_fault():
    delivery = Delivery("arm")
    delivery.failed(SETPOINT, "it is deaf", 1)
    delivery.succeeded()
    faults = [
        delivery.failed(SETPOINT, "it is deaf", now) for now in (7, 6 + 100 * MS, 7 + 100 * MS)
    ]
    assert faults == [
        None,
        None,
        Fault("device_fault", "arm can't be commanded: it is deaf.", "arm"),
    ]


def test_only_a_stop_is_tried_again():
    delivery = Delivery("arm")
    unsent = [delivery.unsent_stop]
    for output in ("damp", SETPOINT, "hold"):
        delivery.failed(output, "it is deaf", 1)
        unsent.append(delivery.unsent_stop)
    delivery.succeeded()
    assert [*unsent, delivery.unsent_stop] == [None, "damp", None, "hold", None]
