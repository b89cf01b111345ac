"""Who may command a device."""

import pytest

from robot_io.safety.admission import Drop
from robot_io.safety.ownership import Ownership


def refusal(ownership, source, takeover=False):
    try:
        ownership.check(source, takeover)
    except Drop as drop:
        return drop.cause, str(drop)
    return None


def test_a_free_device_is_anyones_and_then_only_its_owners():
    ownership = Ownership()
    assert (ownership.owner, refusal(ownership, "me")) == ("", None)
    assert [ownership.claim("me"), ownership.claim("me"), ownership.owner] == ["", "", "me"]
    assert refusal(ownership, "me") is None
    assert refusal(ownership, "you") == (
        "not_owner",
        "me owns it; wait, or take it over on purpose",
    )
    assert refusal(ownership, "you", takeover=True) is None
    ownership.release()
    assert (ownership.owner, refusal(ownership, "you")) == ("", None)


@pytest.mark.parametrize("how", ["taken back", "handed back"])
def test_a_displaced_source_is_refused_even_once_the_device_is_free(how):
    ownership = Ownership()
    ownership.claim("me")
    assert ownership.claim("you") == "me"
    ownership.release()
    words = "it was taken over from me, which must take it back"
    assert refusal(ownership, "me") == ("former_owner", words)
    assert refusal(ownership, "me", takeover=True) is None
    if how == "taken back":
        ownership.claim("me")
        ownership.release()
    else:
        ownership.hand_back()
    assert refusal(ownership, "me") is None


def test_a_free_device_displaces_nobody_when_it_is_claimed():
    ownership = Ownership()
    ownership.claim("me")
    ownership.release()
    ownership.check("", takeover=False)
    assert ownership._displaced == set()
