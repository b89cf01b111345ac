import pytest
from delay_logs import latency, log

from robot_io import InputError
from robot_io.files.editing import set_numbers
from robot_io.station.resolve.load import load_station


def test_the_ur10_is_410_ms_late_on_x_and_y_and_z_cant_be_told(data):
    file = data / "log_ur10_teleop/data.csv"
    x, y, z = latency(file)["pairs"]
    assert [x["delay"], y["delay"]] == pytest.approx([0.41, 0.41], abs=0.03)
    assert (z["to"], z["delay"]) == ("tcp_z", None)
    assert 0 < x["uncertainty"] < 0.03
    named = ("--time", "T_REL_S", "--commanded", "target_z", "--measured", "tcp_z")
    assert latency(file, *named)["delay"] is None


def test_a_log_without_commands_is_refused(data):
    with pytest.raises(InputError, match="--commanded and --measured"):
        latency(data / "log_so100_state/so100_follower_robot_state.csv")


KEY = ("devices", "arm", "latency")


@pytest.mark.parametrize(
    "before, after",
    [
        ("extends: a  # b\n# end\n", "extends: a  # b\ndevices: {arm: {latency: 0.1}}\n# end\n"),
        (
            "devices:\r\n    arm:  # é\r\n        rate: 5  # Hz\r\n\r\n    # next\r\n    b: null",
            "devices:\r\n    arm:  # é\r\n        rate: 5  # Hz\r\n        latency: 0.1\r\n\r\n"
            "    # next\r\n    b: null",
        ),
        ("devices: {arm: {rate: 5,}}", "devices: {arm: {rate: 5, latency: 0.1,}}"),
        ("devices: {arm: {}}", "devices: {arm: {latency: 0.1}}"),
        ("devices:\r arm:\r  rate: 5\r", "devices:\r arm:\r  rate: 5\r  latency: 0.1\r"),
        ("devices:\n arm:\n  latency:   7 # old\n", "devices:\n arm:\n  latency:   0.1 # old\n"),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_writing_changes_nothing_else(write, before, after, encoding):
    set_numbers(path := write("a.yaml", before.encode(encoding)), {KEY: 0.1})
    assert path.read_bytes() == after.encode(encoding)


def test_writing_through_an_anchor_is_refused(write):
    path = write("a.yaml", text := "devices:\n  arm: &both {rate: 5}\n  other: *both\n")
    with pytest.raises(InputError, match="anchor"):
        set_numbers(path, {KEY: 0.1})
    assert path.read_text() == text


def test_a_csvs_delay_is_written_for_the_device_that_is_named(write, blind_so101):
    file = write("log.csv", log())
    with pytest.raises(InputError, match="--device"):
        latency(file, "--write", blind_so101)
    with pytest.raises(InputError, match="built in"):
        latency(file, "--write", "so101", "--device", "arm")
    latency(file, "--write", blind_so101, "--device", "arm")
    assert load_station(str(blind_so101)).devices["arm"].actuation_latency == 0.123
