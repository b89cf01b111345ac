import pytest
from rig import MS, heartbeat

from robot_io.hal.status import DeviceStatus, Intervention
from robot_io.safety.overview import diagnostics, station_status


def test_the_worst_living_safety_node_speaks_for_the_station():
    heartbeats = {
        "arm": heartbeat(7, "active"),
        "sensor": heartbeat(7, "fallback", "force"),
        "dead": heartbeat(6, "estopped"),
        "policy": heartbeat(7, "estopped"),
    }
    change = Intervention("arm", "effort", "a", 2, 1)
    status = station_status(heartbeats, ["arm", "sensor", "dead"], 7 + 500 * MS, [change])
    assert (status.state, status.cause, status.stamp) == ("fallback", "force", 7 + 500 * MS)
    assert status.interventions == (change,)


def test_a_silent_node_is_a_warning_unless_it_has_left_and_its_devices_say_so():
    heartbeats = {
        "a": heartbeat(
            900 * MS, warnings=("Hot.",), devices=(DeviceStatus(name="x", problem="Off."),)
        ),
        "b": heartbeat(900 * MS, warnings=("Hot.", "Cold.")),
        "dead": heartbeat(0, warnings=("Old.",)),
        "left": heartbeat(0, cause="exit", devices=(DeviceStatus(name="y"),)),
    }
    status = station_status(heartbeats, ["a"], 900 * MS)
    assert status.warnings == ("The node dead is silent.", "Hot.", "Cold.")
    assert [device.problem for device in status.devices] == ["Off.", "The node left is silent."]


@pytest.mark.parametrize(
    ("state", "warnings", "level"), [("idle", (), 0), ("active", ("Hot.",), 1), ("fallback", (), 2)]
)
def test_the_level_of_the_stations_diagnostic(state, warnings, level):
    (entry,) = diagnostics(heartbeat(1, state, "force", warnings=warnings), {}).entries
    assert (entry.level, entry.values) == (level, {"state": state})
    assert entry.message == " ".join(["force", *warnings])


def test_each_device_has_a_diagnostic_with_its_own_counts():
    devices = (
        DeviceStatus(name="arm", owner="me", rate=99.96, missed_ticks=3, dropped={"late": 2}),
        DeviceStatus(name="eye", problem="It is dark."),
    )
    totals = {("arm", "effort"): 5, ("hand", "low_pass"): 1}
    _, arm, eye = diagnostics(heartbeat(1, devices=devices), totals).entries
    assert [(e.level, e.message) for e in (arm, eye)] == [(0, "OK"), (2, "It is dark.")]
    assert arm.values == {
        "rate": "100.0",
        "missed_ticks": "3",
        "owner": "me",
        "dropped.late": "2",
        "filter.effort": "5",
    }
