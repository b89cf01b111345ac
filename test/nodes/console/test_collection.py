"""The flow of episodes, and their verdicts."""

from desk_rig import ask, teleop
from processes import wait_for

from robot_io.nodes.console.episode_index import EpisodeIndex


def session(robot):
    return ask(robot, "session")["session"]


def judged(robot):
    robot.sleep(0.2)
    wait_for(lambda: all(row["verdict"] != "judging" for row in session(robot)["episodes"]), 120)
    return session(robot)


def test_episodes_follow_each_other_until_enough_are_good(tmp_path, capfd):
    with teleop(tmp_path, episodes=2, pause=1, task="a\x1b[2J<b>") as robot:

        def act(name, then):
            ask(robot, "episode", act=name)
            assert session(robot)["phase"] == then
            robot.sleep(0.5)

        robot.sleep(0.5)
        assert not (tmp_path / "episodes").exists()
        act("next", "recording")
        for ending in ("next", "failure", "redo"):
            act(ending, "resetting")
            judged(robot)
            robot.sleep(0.8)
            assert session(robot)["phase"] == "recording"
        act("discard", "ready")
        act("start", "recording")
        act("failure", "resetting")
        act("wait", "ready")
        robot.disable()
        act("start", "ready")
        robot.enable()
        act("start", "recording")
        act("success", "resetting")
        robot.sleep(1)  # the verdict may be later than the pause is long
        last = judged(robot)
        robot.sleep(1)
        assert (session(robot)["phase"], last["good"], last["target"]) == ("ready", 2, 2)
    verdicts = [row["verdict"] for row in reversed(last["episodes"])]
    assert verdicts == ["good", "poor", "discarded", "discarded", "poor", "good"]
    assert last["episodes"][0]["task"] == "a\x1b[2J<b>"
    said = capfd.readouterr().err
    assert "episode_000001 is poor (1 of 2). Its outcome is failure.\a\a\n" in said
    assert "enable it before an episode" in said and "That makes 2." in said

    index = EpisodeIndex(tmp_path / "episodes", lambda *_: None)  # the next session
    index.look(list)
    assert (index.good, index.unjudged) == (2, [])
    index.close()


def test_an_episode_that_cannot_be_read_is_poor_and_a_bad_cache_is_ignored(tmp_path, write):
    write(".verdicts.json", "[" * 100_000)
    write("episode_000007/episode_000007_0.mcap", "not a bag")
    index = EpisodeIndex(tmp_path, lambda *_: None)
    index.look(list)
    wait_for(lambda: not index.unjudged, 120)
    assert (index.good, index.rows()[0]["verdict"]) == (0, "poor")
    index.close()
