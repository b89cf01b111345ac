import pytest

from robot_io.hal import Remote
from robot_io.safety.remote import RemoteButtons

REMOTE = Remote(device="remote", disable=(0, 1), enable=(0, 2), start_policy=(3,))


@pytest.mark.parametrize(
    ("held", "is_active", "acts"),
    [
        (["", "0", "02", "02", "", "02"], False, [None, None, "enable", None, None, "enable"]),
        (["", "3", "3"], True, [None, "start_policy", None]),
        (["02", "023"], False, [None, "start_policy"]),  # held from the outset
        (["", "0123", "0123", "023"], False, [None, "disable", None, None]),
        (["01", "01"], True, ["disable", "disable"]),
    ],
)
def test_a_start_needs_a_fresh_press_and_a_stop_outranks_it(held, is_active, acts):
    remote = RemoteButtons(REMOTE)
    assert [remote.act([key in keys for key in "0123"], is_active) for keys in held] == acts
