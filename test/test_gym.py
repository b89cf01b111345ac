import gymnasium
import numpy as np
import pytest
import slider
from gymnasium.utils.env_checker import check_env
from manual import example
from scipy.spatial.transform import Rotation
from slider_task import TASK
from world import components

from robot_io import InputError, StationError
from robot_io.gym import StationEnv
from robot_io.ipc.operator import COORDINATOR

pytestmark = pytest.mark.filterwarnings("ignore:.*symmetric and normalized")


def test_gymnasiums_own_checker(write):
    station = write("a.yaml", "extends: so101\ndevices: {wrist: {size: [32, 24], depth: true}}")
    with gymnasium.make("robot_io/Station-v0", station=station, render_mode="rgb_array") as env:
        check_env(env.unwrapped)
        assert {"arm.position", "wrist.image", "wrist.depth", "wrist_ft.force"} < set(
            env.observation_space
        )


def test_an_episode_is_judged_and_a_stop_ends_it(turntable, tmp_path):
    def judge(observation, action):
        error = abs(observation["arm.position"][0] - 0.5)
        return -error, error < 0.01

    def on_reset(robot, random):
        robot.command("arm", position=random.uniform(-1, 0))
        robot.sleep(1)

    keys = {"observe": ["arm.position"], "record": tmp_path / "r"}
    with StationEnv(turntable(), 20, judge=judge, on_reset=on_reset, **keys) as env:
        first, again, other = (env.reset(seed=seed)[0]["arm.position"] for seed in (1, 1, 2))
        assert first == again != other
        began = env.robot.time
        rewards = []
        ended = False
        while not ended:
            observation, reward, ended, _, info = env.step([0.5])
            rewards.append(reward)
        assert rewards == sorted(rewards) and list(observation) == ["arm.position"]
        assert env.robot.time - began == pytest.approx(len(rewards) / 20)
        env.reset()
        assert components(env.robot)[COORDINATOR].plan.seed == 3
        env.robot.estop()
        *_, ended, _, info = env.step([0])
        assert ended and info["state"] == "estopped"
        with pytest.raises(InputError, match="1 finite numbers"):
            env.step([np.nan])
    with pytest.raises(InputError, match='Did you mean "arm"'):
        StationEnv(turntable(), observe=["amr"])


@pytest.mark.realtime
def test_on_hardware_a_reset_goes_home_and_never_enables(turntable):
    station = turntable({"hardware": {"driver": "scripted"}})
    with StationEnv(station, backend="hardware") as env:
        with pytest.raises(StationError, match="The station is idle"):
            env.reset()
        env.robot.enable()
        env.reset()
        while env.step([0.2])[0]["arm.position"][0] < 0.199:
            assert env.robot.status()["state"] == "active"
        assert env.reset()[0]["arm.position"] == pytest.approx([0], abs=0.02)


def test_a_task_file_gives_the_starts_the_reward_and_the_ending(write):
    slider.station(write)
    task = write("task.yaml", TASK + "failure: {check: joint, of: x, below: -0.2}")

    def episode(target, seed):
        start = env.reset(seed=seed)[0]["rail.position"][0]
        rewards = []
        terminated = truncated = False
        while not (terminated or truncated):
            _, reward, terminated, truncated, info = env.step([target])
            rewards.append(reward)
        return start, rewards, (terminated, truncated, info["is_success"])

    with gymnasium.make("robot_io/Station-v0", task=task, rate=20) as env:
        start, rewards, ending = episode(0.3, 1)
        assert (sum(rewards), rewards[-1], ending) == (1, 1, (True, False, True))
        again, rewards, ending = episode(0.1, 1)
        assert (again, rewards, ending) == (start, [0] * 20, (False, True, False))
        other, rewards, ending = episode(-0.3, 2)
        assert other != start and (sum(rewards), ending) == (0, (True, False, False))
    with pytest.raises(InputError, match="need the simulator in lockstep"):
        StationEnv(task=task, clock="real")


@pytest.mark.parametrize("mode", ["cartesian", "pose"])
def test_the_tool_is_moved_and_the_gripper_keeps_its_joint(write, mode):
    station = write("blind.yaml", "extends: ur5e\ndevices: {wrist: null}")
    with StationEnv(station, mode=mode, rate=20) as env:
        first = env.reset()[0]
        start = Rotation.from_quat(first["arm.tool_orientation"])
        turn = Rotation.from_rotvec([0, 0, 0.2])
        goal = first["arm.tool_position"] + [0.05, 0, 0.03]
        for step in range(20):
            tool = [0.005, 0, 0.003, 0, 0, 0.02] if step < 10 else [0] * 6
            if mode == "pose":
                tool = [*goal, *(turn * start).as_quat()]
            last = env.step([*tool, 0.02])[0]
        assert env.action_names[-1] == "gripper"
    assert last["arm.tool_position"] == pytest.approx(goal, abs=0.002)
    assert (
        Rotation.from_quat(last["arm.tool_orientation"]) * (turn * start).inv()
    ).magnitude() < 0.01
    assert last["gripper.position"] == pytest.approx([0.02], abs=0.001)


@pytest.mark.long
def test_the_manuals_programs():
    evaluation = [text for text in example("docs/evaluation.md", "python") if "evaluate(" in text]
    names = {}
    for text in [*example("docs/scripting.md", "python"), *evaluation]:
        exec(text, names)
    assert len(names["wrist"].orientation) == 4 and not names["info"]["is_success"]
    assert [row["trials"] for row in names["report"]["conditions"]] == [1, 1]
