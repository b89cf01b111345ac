"""Reads an episode once, for its verdict and for the traits that may make it odd."""

import itertools
import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from robot_io.hal.device import ACTUATED
from robot_io.nodes.console.oddities import Traits
from robot_io.recording.format import images
from robot_io.recording.inspect.summary import relabel, summary_of, summary_of_episode
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding
from robot_io.recording.read.mcap_file import Message
from robot_io.recording.read.opening import TopicMapping
from robot_io.recording.write.provenance import storable
from robot_io.timing.clock import SECOND

_JOINT_PERIOD = SECOND // 20
_IMAGE_PERIOD = SECOND * 9 // 10  # a video has a keyframe each second
_STILL = 0.04  # rad/s; a slide's metres count tenfold
_DARK = 16  # of 255, the mean of an image
_SAME_IMAGE = 2  # of 255, the largest difference between two thumbnails
_MOVED = 0.1  # radians between two images, which a camera should see
_FROZEN_IMAGES = 2  # in a row


def judge(path: Path, earlier: str) -> dict[str, Any]:
    """`earlier` is the `summary` that this gave for the same samples, if there is one. Then only
    a new trim needs the bag to be read again; otherwise there are no `traits` in the result."""
    result: dict[str, Any] = {}
    summary = relabel(json.loads(earlier), path) if earlier else None
    if summary is None:
        with Bag(path) as bag:
            watcher = _Watcher(bag)
            if bag.is_ours:
                summary = summary_of(bag, watcher.add)
            else:  # as an export with no options reads it
                summary = summary_of_episode(bag, TopicMapping().episode_of(bag))
        result["traits"] = watcher.traits()
    for key in ("task", "outcome", "notes", "verdict", "left_out", "layout"):
        result[key] = storable(str(summary.get(key, "")))
    for key in ("duration", "trim", "discarded", "unfinished", "recording"):
        result[key] = summary[key]
    result["reasons"] = [storable(reason) for reason in summary["reasons"][:3]]
    return {**result, "summary": json.dumps(summary)}


class _Watcher:
    """Keeps twenty joint samples a second, and a thumbnail a second of each camera."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        devices = bag.metadata.get("devices", {})
        self._decoding = Decoding(bag) if devices else None
        self._scales = {
            f"/{name}/joint_states": _scales(device)
            for name, device in devices.items()
            if device["kind"] in ACTUATED
        }
        self._cameras = {
            f"/{name}/image_raw": name for name in devices if devices[name]["kind"] == "camera"
        }
        self._due: dict[str, int] = defaultdict(int)
        self._joints: dict[str, list[np.ndarray]] = defaultdict(list)
        self._thumbnails: dict[str, list[tuple[float, np.ndarray]]] = defaultdict(list)

    def add(self, message: Message) -> None:
        topic = message.topic
        if self._decoding is None or message.stamp < self._due[topic]:
            return
        time = (message.stamp - self._bag.metadata["start"]) / SECOND
        if topic in self._scales:
            self._due[topic] = message.stamp + _JOINT_PERIOD * 9 // 10
            position = self._decoding.sample(message).position * self._scales[topic]
            self._joints[topic].append(np.append(time, position))
        elif topic in self._cameras:
            is_video = self._bag.channels[topic].type == images.VIDEO
            if is_video and not images.is_keyframe(message.data):
                return
            self._due[topic] = message.stamp + _IMAGE_PERIOD
            sample = self._decoding.sample(message)
            if sample:
                thumbnail = sample.image.reformat(32, 24, "gray", interpolation="AREA")
                self._thumbnails[topic].append((time, thumbnail.to_ndarray().astype(int)))

    def traits(self) -> Traits:
        times, positions = self._positions()
        idle = 0.0
        roughness = 0.0
        if len(times) > 3:
            period = _JOINT_PERIOD / SECOND
            speeds = np.diff(positions, axis=0) / period
            idle = period * int(np.sum(np.abs(speeds).max(axis=1) < _STILL))
            if np.abs(speeds).max() > _STILL:
                roughness = float(
                    np.linalg.norm(np.diff(speeds, axis=0) / period) / np.linalg.norm(speeds)
                )
        dark = []
        frozen = []
        for topic, thumbnails in self._thumbnails.items():
            if np.mean([image.mean() < _DARK for _, image in thumbnails]) > 0.25:
                dark.append(self._cameras[topic])
            elif len(times) and _is_frozen(thumbnails, times, positions):
                frozen.append(self._cameras[topic])
        return Traits(idle, float(np.nan_to_num(roughness)), tuple(dark), tuple(frozen))

    def _positions(self) -> tuple[np.ndarray, np.ndarray]:
        """All devices' joints on one grid of times: [time] and [time, joint]."""
        tables = [np.array(rows) for rows in self._joints.values()]
        if not tables:
            return np.zeros(0), np.zeros((0, 0))
        end = min(min(table[-1, 0] for table in tables), 2 * max(map(len, tables)))
        times = np.arange(0, end, _JOINT_PERIOD / SECOND)
        columns = [
            np.interp(times, table[:, 0], joint) for table in tables for joint in table.T[1:]
        ]
        return times, np.column_stack(columns)


def _scales(device: dict[str, Any]) -> np.ndarray | float:
    scales = [10.0 if joint.get("slides") else 1.0 for joint in device.get("model_joints", ())]
    return np.array(scales) if scales else 1.0


def _is_frozen(
    thumbnails: list[tuple[float, np.ndarray]], times: np.ndarray, positions: np.ndarray
) -> bool:
    """Whether its image stayed the same for seconds, while the robot moved."""
    run = 0
    for (before, first), (after, second) in itertools.pairwise(thumbnails):
        rows = np.searchsorted(times, [before, after]).clip(max=len(times) - 1)
        if np.abs(first - second).max() > _SAME_IMAGE:
            run = 0
        elif math.dist(*positions[rows]) > _MOVED:
            run += 1
        if run >= _FROZEN_IMAGES:
            return True
    return False
