import pytest
from rig import ARM

from robot_io.hal.status import Intervention
from robot_io.safety.interventions import Interventions


def test_each_joints_latest_change_is_kept_with_a_count_until_it_is_taken():
    interventions = Interventions(ARM)
    interventions.report("low_pass", [0, 0, 0], [0, 0, 0])
    interventions.report("low_pass", [0, 0, 0], [0, 0, 1e-9])
    interventions.report("effort", [1, 2, 3], [1, 0, 4])
    interventions.report("effort", [1, 5, 3], [1, -5, 3])
    assert list(interventions.filters) == ["effort"]
    assert interventions.take() == [
        Intervention("arm", "effort", "b", 5, -5, 2),
        Intervention("arm", "effort", "c", 3, 4, 1),
    ]
    assert interventions.take() == []


def test_a_filter_that_loses_a_joint_is_not_passed_over():
    with pytest.raises(ValueError, match="differ in length"):
        Interventions(ARM).report("effort", [1, 2, 3], [1, 2])
