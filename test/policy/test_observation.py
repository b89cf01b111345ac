import pytest
from policies import save_constant
from turntable import TIME, run, seen


@pytest.mark.parametrize(
    ("obs", "expected"),
    [
        ([TIME | {"history": 3}, {"term": "last_action", "history": 3}], [0, 0, 0.02, 0, 0, 1]),
        ({"history": 3, "terms": [TIME, {"term": "last_action"}]}, [0, 0, 0, 0, 0.02, 1]),
        (
            [
                {"term": "constant", "value": 2, "size": 5},
                {"term": "command", "default": [4, 5, 6], "pick": 1},
            ],
            [2] * 5 + [5],
        ),
    ],
)
def test_history_by_term_and_by_frame(manifest, net, turntable, obs, expected):
    save_constant(net, [[1]], {"obs": 6})
    with run(turntable(), manifest(obs)) as robot:
        robot.sleep(0.021)
        assert seen(robot)[0] == pytest.approx(expected)
