"""Runs `robot-io calibrate camera` on a station in lockstep."""

import pytest
from click.testing import CliRunner
from hand_eye_scene import SQUARE_MM, poses, write_station

from robot_io.api import Robot
from robot_io.cli.calibrate_camera import camera as command
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.planner import make_plan
from robot_io.runtime.sessions import InLockstep


@pytest.fixture
def calibrate(tmp_path, monkeypatch):
    """Runs the command on a simulated station, whose arm is moved whenever it says something."""

    def calibrate(name, *words, believed=None, max_moves=50):
        def plan(mount):
            station = write_station(tmp_path, name, mount=mount)
            return make_plan(parse_arguments({"station": station, "clock": "lockstep"}))

        session = InLockstep(plan(None))
        goals = poses(name)
        session.plan = plan(believed)

        def sleep(robot, seconds):
            if len(moves) > max_moves:
                raise KeyboardInterrupt
            if not moves or robot.time > moves[-1] + 1.7:
                moves.append(robot.time)
                robot.command("arm", position=next(goals))
            session.sleep(round(seconds * 1e9))

        moves = []
        monkeypatch.setattr(Robot, "sleep", sleep)
        monkeypatch.setattr("robot_io.runtime.sessions.Attached", lambda _: session)
        monkeypatch.setattr("robot_io.ipc.run_folder.RunFolder.find_one", lambda _: None)
        words = [name, "--square-mm", SQUARE_MM[name], *words]
        return CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False)

    return calibrate
