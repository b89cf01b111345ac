import gantries
from gantries import gaps_at

gantry = gantries.gantry


def test_each_gap_names_its_face(gantry):
    steering = gantry()
    gaps_at(steering, [0, 0])
    assert [steering._barriers[0].describe(gap) for gap in (1, 5)] == [
        "the tool is at the workspace's min in y",
        "the tool is at the workspace's max in z",
    ]
