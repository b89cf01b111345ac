import gantries
import pytest
from gantries import STATION

gantry = gantries.gantry


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (STATION, ["workspace", "collision"]),
        (STATION.replace("[x, y], ", "[x, y], avoid_collisions: false, "), ["workspace"]),
        (STATION.replace("workspace: {min: [-1, -0.5, -1], max: [1, 0.2, 1]}", ""), ["collision"]),
    ],
)
def test_a_device_gets_the_barriers_that_its_rules_ask_for(gantry, text, names):
    made = gantry(text=text)
    assert [barrier.name for barrier in made._barriers] == names
    assert [other.name for other in made.kinematics.others] == ["peer"]
