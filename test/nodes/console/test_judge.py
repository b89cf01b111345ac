"""The traits of real recordings."""

import numpy as np
from bags import SMALL, lockstep, wave
from world import components

from robot_io.nodes.console.judge import judge
from robot_io.recording.format.labels import set_labels

SLOW_CAMERA = SMALL.replace("size: [96, 64]", "size: [48, 32], rate: 4")


def test_idling_jerks_and_dark_or_frozen_cameras_are_measured(episode, write, tmp_path):
    smooth = judge(episode, "")["traits"]
    assert (smooth.dark, smooth.frozen) == ((), ()) and smooth.idle < 0.5
    with lockstep(write("slow.yaml", SLOW_CAMERA), record=tmp_path) as robot:
        sensing = components(robot)["sim"]._sensing["wrist"]
        publish = sensing.publish
        noise = np.random.default_rng(0)
        shown = None

        def replace_image(sample, *rest):
            if hasattr(sample, "image"):  # noise, as a real sensor has, keeps safety from noticing
                sample.image = shown + noise.integers(0, 2, sample.image.shape, np.uint8)
            publish(sample, *rest)

        sensing.publish = replace_image
        shown = 3
        dark = robot.start_episode()
        for step in range(10):
            robot.command("arm", position={"shoulder_pan": 0.05 * (step % 2)})
            robot.sleep(0.1)
        robot.sleep(1.5)
        robot.stop_episode()
        shown = 120
        robot.sleep(0.5)
        frozen = robot.start_episode()
        wave(robot, 3.5)
        robot.stop_episode()
    traits = judge(dark, "")["traits"]
    assert traits.dark == ("wrist",) and 1.1 < traits.idle < 1.8
    assert traits.roughness > 2 * smooth.roughness
    assert judge(frozen, "")["traits"].frozen == ("wrist",)


def test_only_a_new_trim_needs_the_bag_to_be_read_again(folder):
    path = folder / "episode_000001"
    first = judge(path, "")
    set_labels(path, outcome="success")
    second = judge(path, first["summary"])
    assert (first["verdict"], second["verdict"], "traits" in second) == ("poor", "good", False)
    set_labels(path, trim=(0.25, 0.75))
    third = judge(path, second["summary"])
    assert (third["duration"], "traits" in third) == (0.5, True)
