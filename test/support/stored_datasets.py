"""LeRobot datasets: reads our exports plainly, and writes others' as LeRobot lays them out."""

import json

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FPS = 30
CAMERA = "observation.images.top"


def columns(dataset, file=0):
    table = pq.read_table(dataset / f"data/chunk-000/file-{file:03d}.parquet")
    return {name: np.array(values) for name, values in table.to_pydict().items()}


def features(dataset):
    return json.loads((dataset / "meta/info.json").read_text())["features"]


def files_of(dataset):
    return {
        str(path.relative_to(dataset)): path.read_bytes()
        for path in dataset.rglob("*")
        if path.is_file()
    }


def write_dataset(root, version, names, episodes):
    """Each episode is its states and its actions. Frame f of episode e has the grey 100 e + f."""
    vector = {"dtype": "float32", "shape": [len(names)], "names": names}
    if version == "v2.1":
        vector["names"] = {"motors": [f"main_{name.removesuffix('.pos')}" for name in names]}
    described = {"action": vector, "observation.state": vector}
    described[CAMERA] = {
        "dtype": "video",
        "shape": [3, 32, 48] if version == "v2.1" else [32, 48, 3],
    }
    described["timestamp"] = {"dtype": "float32", "shape": [1], "names": None}
    described["episode_index"] = {"dtype": "int64", "shape": [1], "names": None}
    info = {"codebase_version": version, "fps": FPS, "chunks_size": 1000, "features": described}
    tables = [_table(index, *episode) for index, episode in enumerate(episodes)]
    greys = [100 * index + np.arange(len(table)) % 50 for index, table in enumerate(tables)]
    rows = [
        {"episode_index": index, "tasks": [f"Task {index}"], "length": len(table)}
        for index, table in enumerate(tables)
    ]
    if version == "v2.1":
        info["data_path"] = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
        info["video_path"] = (
            "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
        )
        for index, table in enumerate(tables):
            place = {"episode_chunk": 0, "episode_index": index, "video_key": CAMERA}
            pq.write_table(table, _made(root / info["data_path"].format(**place)))
            _video(_made(root / info["video_path"].format(**place)), greys[index])
        _made(root / "meta/episodes.jsonl").write_text("\n".join(map(json.dumps, rows)) + "\n")
    else:
        info["data_path"] = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
        info["video_path"] = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
        pq.write_table(pa.concat_tables(tables), _made(root / "data/chunk-000/file-000.parquet"))
        _video(_made(root / f"videos/{CAMERA}/chunk-000/file-000.mp4"), np.concatenate(greys))
        for index, row in enumerate(rows):
            for prefix in ("data", f"videos/{CAMERA}"):
                row |= {f"{prefix}/chunk_index": 0, f"{prefix}/file_index": 0}
            row[f"videos/{CAMERA}/from_timestamp"] = sum(map(len, tables[:index])) / FPS
        listing = _made(root / "meta/episodes/chunk-000/file-000.parquet")
        pq.write_table(pa.Table.from_pylist(rows), listing)
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def _made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _table(index, states, actions):
    vector = pa.list_(pa.float32())
    return pa.table(
        {
            "action": pa.array(np.asarray(actions).tolist(), vector),
            "observation.state": pa.array(np.asarray(states).tolist(), vector),
            "timestamp": np.float32(np.arange(len(states)) / FPS),
            "episode_index": [index] * len(states),
        }
    )


def _video(path, greys):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"crf": "1", "g": "7", "preset": "veryfast"})
        stream.width, stream.height = 48, 32
        for grey in greys:
            frame = av.VideoFrame.from_ndarray(np.full((32, 48, 3), grey, np.uint8), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
