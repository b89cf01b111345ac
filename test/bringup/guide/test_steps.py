import pytest

from robot_io.bringup.guide.steps import Journal
from robot_io.errors import DeviceError


def test_only_a_whole_step_passes_and_only_on_the_same_basis_is_it_resumed():
    journal = Journal({}, lambda step: None)
    with journal.step("whole", "x"):
        pass
    with journal.step("lost", "x"):
        raise DeviceError("it is silent")
    with pytest.raises(KeyboardInterrupt), journal.step("cut", "x"):
        raise KeyboardInterrupt
    assert [step.result for step in journal.steps] == ["passed", "failed", "not run"]
    later = Journal(journal.resumable, lambda step: None)
    assert not later.resume("y", "whole") and not later.resume("x", "whole", "cut")
    assert later.resume("x", "whole") and not later.passed
