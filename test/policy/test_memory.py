import numpy as np
import onnxruntime
from policies import save_lstm
from turntable import ANGLE, requests, run, seen


def test_an_lstm_matches_a_plain_loop_and_forgets_between_episodes(
    manifest, net, turntable, tmp_path, report
):
    save_lstm(net, 2, 1)
    session = onnxruntime.InferenceSession(net)
    path = manifest([ANGLE, {"term": "phase", "frequency": 1, "pick": 1}])
    with run(turntable(), path, record=tmp_path / "r") as robot:
        asked = requests(robot)
        for begin in (
            (robot.stop_episode, robot.start_episode),
            (robot.stop_policy, robot.start_policy),
            (),
        ):
            h = c = np.zeros((1, 1, 8), np.float32)
            for _ in range(40):
                robot.sleep(0.02)
                action, h, c = session.run(None, {"obs": seen(robot), "h_in": h, "c_in": c})
                assert asked.take()[-1].position[0] == action[0, 0]
            assert np.abs(c).max() > 0.1
            for act in begin:
                act()
    verified = report("policy", "verify", tmp_path / "r/episode_000001")
    assert verified["steps"] >= 80 and verified["largest"] == 0
