from policies import save_constant
from turntable import run, seen


def test_the_task_is_text_and_follows_the_episode(manifest, net, turntable, tmp_path):
    save_constant(net, [[0]], {"obs": ([1], object)})
    path = manifest({"term": "task", "default": "Wait."})
    with run(turntable(), path, record=tmp_path / "r") as robot:
        robot.sleep(0.03)
        assert seen(robot).tolist() == ["Wait."]
        robot.stop_episode()
        robot.start_episode("Trie les épices")
        robot.sleep(0.03)
        assert seen(robot).tolist() == ["Trie les épices"]
