"""The fixtures of tests that read episodes."""

import json

import pytest
from bags import SMALL, lockstep, wave
from click.testing import CliRunner

from robot_io import InputError
from robot_io.cli import command


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    """A folder of three episodes: a success, a failure and another success. Not to be changed."""
    folder = tmp_path_factory.mktemp("séance 1")
    (folder / "small.yaml").write_text(SMALL)
    with lockstep(folder / "small.yaml", record=folder / "bags", seed=7) as robot:
        for task, outcome, length in (
            ("Wave", "success", 3),
            ("Wave", "failure", 1),
            ("Nod", "", 1),
        ):
            robot.start_episode(task)
            wave(robot, length)
            robot.stop_episode(outcome)
            robot.sleep(0.5)
    return folder / "bags"


@pytest.fixture
def episode(session):
    return session / "episode_000000"


@pytest.fixture
def cli():
    """Runs a command in this process. With --json it returns the value, and else the text."""

    def cli(*words, status=0):
        result = CliRunner().invoke(command, list(map(str, words)))
        if isinstance(result.exception, InputError):
            assert status == 2, result.exception
            return str(result.exception)
        if result.exception and not isinstance(result.exception, SystemExit):
            raise result.exception
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in words else result.output

    return cli
