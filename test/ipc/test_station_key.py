"""The command that makes a station's key, and the launches that are refused for want of one."""

import shlex
import stat

import pytest
from click.testing import CliRunner

from robot_io import InputError
from robot_io.cli.key import key
from robot_io.ipc.station_key import StationKey
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan


@pytest.fixture
def plan(write, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    station = write("my cell.yaml", "extends: so101\nhosts: {robot: 127.0.0.1, gpu: 127.0.0.2}\n")

    def plan(**arguments):
        return make_plan(parse_arguments({"station": station, "host": "gpu", **arguments}))

    return plan


@pytest.mark.parametrize("file", [None, "a $folder/cell.pem"])
def test_a_launch_without_a_key_gives_the_command_that_makes_it(plan, tmp_path, file):
    given = file and tmp_path / file
    with pytest.raises(InputError, match="need a key") as refusal:
        plan(key=given)
    program, verb, *words = shlex.split(str(refusal.value).partition("make it with: ")[2])
    assert (program, verb) == ("robot-io", key.name)
    assert CliRunner().invoke(key, words).exit_code == 0
    (made,) = tmp_path.rglob("*.pem")
    assert plan(key=given).key == str(made)
    assert stat.S_IMODE(made.stat().st_mode) == 0o600
    text = made.read_bytes()
    assert "exists already" in str(CliRunner().invoke(key, words).exception)
    assert made.read_bytes() == text


def test_one_computer_needs_no_key(plan):
    assert plan(host=None).key == ""


def test_a_key_that_others_can_read_or_that_is_damaged_is_refused(plan, tmp_path):
    path = tmp_path / "a.pem"
    other = tmp_path / "b.pem"
    for file in (path, other):
        StationKey.generate().save(file)
    path.chmod(0o640)
    with pytest.raises(InputError, match="chmod 600"):
        plan(key=path)
    path.chmod(0o600)
    with pytest.raises(InputError, match="is not a file"):
        plan(key=tmp_path)
    ours, theirs = (file.read_bytes().partition(b"-----BEGIN PRIVATE") for file in (path, other))
    for text in (b"", ours[0], b"".join(ours)[:-60], b"".join((ours[0], *theirs[1:]))):
        path.write_bytes(text)
        with pytest.raises(InputError, match="not a whole key"):
            plan(key=path)
