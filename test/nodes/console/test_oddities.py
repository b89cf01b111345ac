"""Which episodes are pointed out."""

from robot_io.nodes.console.oddities import Take, Traits, oddities

USUAL = Traits(idle=1, roughness=3)


def test_an_episode_is_compared_with_those_of_its_own_task():
    takes = {f"usual {n}": Take("Pick", 9 + n / 2, USUAL) for n in range(6)}
    takes |= {
        "long": Take("Pick", 30, USUAL),
        "short": Take("Pick", 3, USUAL),
        "idle": Take("Pick", 10, Traits(idle=7, roughness=3)),
        "jerky": Take("Pick", 10, Traits(roughness=9)),
        "blind": Take("Pick", 10, Traits(roughness=3, dark=("top",), frozen=("wrist",))),
        "another task": Take("Fold", 60, Traits(roughness=20)),
        "no task": Take("", 10, USUAL),
    }
    assert {name: found for name, found in oddities(takes).items() if found} == {
        "long": ["Much longer than the usual 10.0 s"],
        "short": ["Much shorter than the usual 10.0 s"],
        "idle": ["Idle for 7 s"],
        "jerky": ["Jerkier than the others"],
        "blind": ["top is dark", "wrist is frozen"],
        "no task": ["No task description"],
    }
