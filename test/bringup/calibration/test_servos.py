"""A kill while a servo calibration is saved leaves the station with a whole one."""

from pathlib import Path

from killing import killed_at

from robot_io.bringup.calibration.servos import save


def test_the_last_calibration_stays_until_the_new_one_takes_its_place(tmp_path):
    file = tmp_path / "c.json"
    file.write_text("the last one")
    killed_at(tmp_path, Path, "replace", lambda: save(file, {}), lambda _, target: target == file)
    assert file.read_text() == "the last one"
    assert save(file, {}).read_text() == "the last one"
    assert file.read_text() == "{}\n"
