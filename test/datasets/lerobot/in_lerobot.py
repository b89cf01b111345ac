"""Runs in LeRobot's Python: loads the datasets under a folder, and writes two of its own."""

import sys
from pathlib import Path

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

folder = Path(sys.argv[1])
for root in (folder / "ours").iterdir():
    dataset = LeRobotDataset(
        f"local/{root.name}", root, video_backend="pyav", depth_output_unit="m"
    )
    rows = [dataset[index] for index in range(len(dataset))]
    arrays = {key: np.array([np.asarray(row[key]) for row in rows]) for key in rows[0]}
    np.savez(folder / f"{root.name}.npz", **arrays)

for kind in ("video", "image"):
    vector = {"dtype": "float32", "shape": (2,), "names": ["a.pos", "b.pos"]}
    camera = {"dtype": kind, "shape": (64, 96, 3), "names": ["height", "width", "channels"]}
    features = {"action": vector, "observation.state": vector, "observation.images.top": camera}
    dataset = LeRobotDataset.create(f"local/{kind}", 30, features, folder / kind)
    for episode in range(2):
        for index in range(12):
            state = np.float32([episode, index])
            image = np.full((64, 96, 3), 100 * episode + 10 * index, np.uint8)
            frame = {"action": state + 1, "observation.state": state, "task": f"Task {episode}"}
            dataset.add_frame({**frame, "observation.images.top": image})
        dataset.save_episode()
    dataset.finalize()
