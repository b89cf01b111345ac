import pytest
from bags import on_simulated_time


def with_camera(write, folder, options):
    camera = f"{{size: [32, 32], hardware: {{driver: clocked, jitter: 0, {options}}}}}"
    station = write("s.yaml", f"extends: so101\ndevices: {{wrist: {camera}}}")
    robot = on_simulated_time(station, backend="sim,wrist:hardware", record=folder, enable=False)
    robot.sleep(1)
    return robot


def test_a_slow_camera_is_reported_at_its_true_rate_and_marked_as_repeated(write, tmp_path, cli):
    with with_camera(write, tmp_path, "rate: 18") as robot:
        bag = robot.start_episode()
        robot.sleep(5)
    summary = cli("inspect", bag, "--json")
    camera = summary["topics"]["/wrist/image_raw"]
    assert camera["rate"] == pytest.approx(18, abs=0.01)
    assert camera["repeated"] == pytest.approx(60, abs=2)
    assert summary["reasons"] == ["/wrist/image_raw came at 18.0 Hz, not 30."]


def test_a_camera_that_stalls_too_briefly_to_be_stale_is_still_flagged(
    write, tmp_path, cli, monkeypatch
):
    with with_camera(write, tmp_path, "rate: 30") as robot:
        bag = robot.start_episode()
        robot.sleep(3)
        with monkeypatch.context() as patch:
            patch.setattr("clocked_driver.ClockedDriver.measure", lambda *_: [])
            robot.sleep(0.4)
        robot.sleep(3)
    summary = cli("inspect", bag, "--json")
    assert summary["verdict"] == "fair"
    assert "/wrist/image_raw has a gap of 433 ms." in summary["reasons"]


def test_a_stream_of_zero_stamps_is_named_and_spoils_the_episode(write, tmp_path, cli):
    with with_camera(write, tmp_path, "zero_stamps_from: 3") as robot:
        bag = robot.start_episode()
        robot.sleep(3)
        warnings = " ".join(robot.status()["warnings"])
    assert "its stamps do not advance" in warnings
    assert "Frames are stale because of wrist/image_raw: its newest sample is 5" in warnings
    summary = cli("inspect", bag, "--json")
    assert (summary["verdict"], summary["frames"]) == ("poor", 91)
