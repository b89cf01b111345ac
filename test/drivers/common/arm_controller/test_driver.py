import pytest

from robot_io.errors import InputError
from robot_io.station.resolve.load import load_station


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: xarm7\ndevices: {arm: {rate: 500}}", "lower arm's `rate` to 250"),
        ("extends: so101\ndevices: {arm: {hardware: {driver: franka}}}", "list 7 joints"),
        ("extends: fr3\ndevices: {arm: {hardware: {host: 'http://a'}}}", "host"),
        ("extends: fr3\ndevices: {arm: {fallback: limp}}", "can't switch its torque off"),
        ("extends: ur5e\ndevices: {arm: {hardware: {lookahead: 1}}}", "lookahead"),
    ],
)
def test_a_station_that_does_not_fit_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        load_station(str(write("station.yaml", text)), {"": "emulated"})


@pytest.mark.parametrize("name", ["ur5e", "xarm7", "fr3"])
def test_no_address_is_built_in(name):
    with pytest.raises(InputError, match="host"):
        load_station(name, {"": "hardware"})
