"""The baseline of export_speed.py, which runs it in LeRobot's Python."""

import json
import shutil
import sys
import time
from pathlib import Path

import numpy as np
from lerobot.configs import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset

CAMERA = "observation.images.wrist"
WRITERS: dict[str, dict] = {
    "lerobot": {"image_writer_threads": 4},  # its default way, with lerobot-record's threads
    "lerobot_streaming": {"streaming_encoding": True, "encoder_drop_on_full": False},
}


def main() -> None:
    folder = Path(sys.argv[1])
    episodes = int(sys.argv[2])
    codec = json.loads(sys.argv[3])
    images = np.load(folder / "images.npy")
    joints = np.load(folder / "joints.npy").astype(np.float32)
    vector = {"dtype": "float32", "shape": joints.shape[1:], "names": None}
    video = {"dtype": "video", "shape": images.shape[1:], "names": ["height", "width", "channels"]}
    results = {}
    for name, options in WRITERS.items():
        shutil.rmtree(folder / name, ignore_errors=True)
        encoder = RGBEncoderConfig(
            vcodec="h264", g=int(codec["g"]), crf=int(codec["crf"]), preset=codec["preset"]
        )
        features = {"action": vector, "observation.state": vector, CAMERA: dict(video)}
        dataset = LeRobotDataset.create(
            f"local/{name}", 30, features, folder / name, rgb_encoder=encoder, **options
        )
        began = time.perf_counter()
        for _ in range(episodes):
            for image, row in zip(images, joints, strict=True):
                frame = {"action": row, "observation.state": row, CAMERA: image}
                dataset.add_frame({**frame, "task": "Move the cube"})
            dataset.save_episode()
        dataset.finalize()
        results[name] = {
            "seconds": time.perf_counter() - began,
            "frames": dataset.meta.total_frames,
        }
    (folder / "lerobot.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main()
