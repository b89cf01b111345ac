"""Shows an episode in Rerun."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import rerun

from robot_io.errors import InputError
from robot_io.files.atomic import whole_file
from robot_io.hal.samples import Depth, Image
from robot_io.hal.status import SafetyStatus
from robot_io.recording.format import images
from robot_io.recording.inspect.series import series_of
from robot_io.recording.read.episode import Episode


def show(episode: Episode) -> int:
    """Returns when the viewer is closed."""
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("There is no display. Use --save FILE.rrd, and open that in Rerun.")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "episode.rrd")
        save(episode, file)
        # The viewer also listens for data; older ones do so on every interface.
        return subprocess.call([sys.executable, "-m", "rerun", "--bind", "127.0.0.1", str(file)])


def save(episode: Episode, file: Path) -> None:
    if os.path.lexists(file) and file.suffix != ".rrd":
        raise InputError(f"{file} exists, and is not a .rrd file. Name another.")
    if not file.parent.is_dir():
        raise InputError(f"{file} can't be written. Check its folder.")
    with whole_file(file) as draft:
        stream = rerun.RecordingStream("robot_io")
        stream.save(draft)
        try:
            _log(episode, stream)
        finally:
            stream.disconnect()


def _log(episode: Episode, stream: Any) -> None:
    named = set()
    said = ""
    encoders: dict[str, images.Encoder] = {}
    for time, topic, sample in episode.samples(episode.roles):
        if not episode.keeps(time):
            continue
        stream.set_time("episode", duration=max(sample.stamp - episode.start, 0) / 1e9)
        if isinstance(sample, Image):  # as JPEG: for H.264 the viewer needs an ffmpeg program
            frame: Any = sample.image
            if topic not in encoders:
                encoders[topic] = images.Encoder("jpeg", frame.width, frame.height)
            jpeg = encoders[topic].encode(frame)
            stream.log(topic, rerun.EncodedImage(contents=jpeg, media_type="image/jpeg"))
        elif isinstance(sample, Depth):
            stream.log(topic, rerun.DepthImage(sample.depth, meter=1.0))
        elif isinstance(sample, SafetyStatus):
            text = " ".join([f"{sample.state}:", sample.reason, *sample.warnings])
            if text != said:
                stream.log(topic, rerun.TextLog(text))
                said = text
        for field, _, names, values in series_of(sample):
            entity = f"{topic}/{field}"
            if entity not in named:
                named.add(entity)
                stream.log(entity, rerun.SeriesLines(names=list(names)), static=True)
            stream.log(entity, rerun.Scalars(values))
