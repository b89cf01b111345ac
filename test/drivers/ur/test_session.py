from unittest.mock import Mock

from robot_io.hal.driver import Identity
from robot_io_drivers.ur import session


def test_ur_rtde_is_told_to_leave_the_priority_alone(monkeypatch):
    """On a real-time kernel it would take 90, above the interrupts and the stop button."""
    interface = Mock(FLAG_NO_WAIT=1, FLAG_DISABLE_REMOTE_CONTROL_CHECK=2)
    for name in ("RTDEReceiveInterface", "RTDEControlInterface"):
        monkeypatch.setattr(session, name, interface)
    monkeypatch.setattr(session, "supervision_of", lambda *_: Mock(identity=Identity))
    settings = {"period": 0.008, "lookahead": 0.1, "gain": 300, "watchdog": 0.25}
    session.connect("arm", 125, api_port=80, has_sensor=False, **settings)
    assert [call.kwargs["rt_priority"] for call in interface.call_args_list] == [-1, -1]
