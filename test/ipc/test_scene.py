import pytest

from robot_io import StationError
from robot_io.ipc.operator import Operator
from robot_io.ipc.scene import reset_scene


@pytest.mark.parametrize(
    ("reply", "words"), [({"simulated": False}, "by hand"), (None, "the node ur did not answer")]
)
def test_only_a_simulator_resets_its_scene(reply, words):
    replies = {"ur": reply}
    operator = Operator(lambda *_: replies, lambda: 0, ["ur"], ["ur"], {"arm": "ur"})
    with pytest.raises(StationError, match=words):
        reset_scene(operator)
    replies["sim"] = {"simulated": True, "drawn": {"x": 1}}
    assert reset_scene(operator) == {"x": 1}
