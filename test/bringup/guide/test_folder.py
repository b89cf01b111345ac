"""What a bring-up refuses before it writes its folder, and what it keeps there."""

import json

import pytest
from click.testing import CliRunner
from owners import Script

from robot_io import InputError
from robot_io.bringup.guide.folder import Folder
from robot_io.bringup.guide.procedure import Bringup
from robot_io.cli import command
from robot_io.station.resolve.load import load_station

PLUGGED_IN = "extends: so101\ndevices: {arm: {hardware: {port: /dev/null/arm}}, wrist: null}"


@pytest.mark.parametrize(
    ("flags", "said"), [(["--yes"], "--yes is for a rehearsal"), ([], "a person must answer")]
)
def test_on_hardware_nothing_answers_for_the_owner(write, tmp_path, flags, said):
    words = ["bringup", str(write("a.yaml", PLUGGED_IN)), "--out", str(tmp_path / "out"), *flags]
    result = CliRunner().invoke(command, words, input="yes\n" * 100)
    assert isinstance(result.exception, InputError) and said in str(result.exception)
    assert not (tmp_path / "out").exists()


def test_a_station_with_no_port_is_sent_to_scan(tmp_path):
    with pytest.raises(InputError, match="robot-io scan"):
        Bringup("so101", str(tmp_path / "out"), "hardware", Script())
    assert not (tmp_path / "out").exists()


def test_a_missing_port_is_doctors_to_find_and_nothing_is_opened(write, tmp_path):
    run = Bringup(str(write("a.yaml", PLUGGED_IN)), str(tmp_path / "out"), "hardware", Script())
    run.run(calibrate=None)
    summary = json.loads(json.dumps(run.journal.summary()))
    assert [(s["name"], s["passed"]) for s in summary["steps"]] == [
        ("computer", False),
        ("devices", False),
    ]
    assert "/dev/null/arm is not there" in (tmp_path / "out/report.html").read_text()
    assert not summary["passed"]


def test_no_file_of_the_users_is_overwritten(write, tmp_path):
    own = write("out/station.yaml", PLUGGED_IN)
    with pytest.raises(InputError, match="is not from a bring-up"):
        Folder(tmp_path / "out", own, "a", "hardware")
    folder = Folder(tmp_path / "new", own, "a", "hardware")
    folder.save()
    with pytest.raises(InputError, match="Another bring-up is using"):
        Folder(tmp_path / "new", own, "a", "hardware")
    folder.close()
    with pytest.raises(InputError, match=r"has the bring-up of .* on hardware"):
        Folder(tmp_path / "new", own, "a", "emulated")
    edited = folder.station.read_text() + "# mine\n"
    folder.station.write_text(edited)
    with pytest.raises(InputError, match="has been edited"):
        Folder(tmp_path / "new", own, "a", "hardware")
    assert own.read_text() == PLUGGED_IN and folder.station.read_text() == edited


def test_a_correction_goes_when_the_user_changes_that_connection(write, tmp_path):
    folder = Folder(tmp_path / "a b: c", write("it's #1.yaml", PLUGGED_IN), "a", "hardware")
    folder.set_bases({"arm": "1", "leader": "1"})
    for host in ("arm", "leader"):
        folder.set(["devices", host, "hardware", "servos", "elbow_flex", "sign"], -1, "", [host])
    folder.set_bases({"arm": "2", "leader": "1"})
    folder.close()
    plans = load_station(str(folder.station), {"": "emulated"}).connections
    blocks = {name: block for plan in plans for name, block in plan.options.items()}
    assert blocks["leader"]["servos"]["elbow_flex"]["sign"] == -1
    assert "sign" not in blocks["arm"]["servos"]["elbow_flex"]
