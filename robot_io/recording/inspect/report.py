"""The HTML report: one file, with no script, that loads nothing."""

import base64
import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import Any

from robot_io.errors import InputError
from robot_io.hal.samples import Image
from robot_io.recording.format import images
from robot_io.recording.inspect import wording
from robot_io.recording.inspect.series import series_of
from robot_io.recording.inspect.summary import summary_of
from robot_io.recording.inspect.wording import Summary
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.decoding import Decoding
from robot_io.recording.read.deserializer import Deserializer, full_type
from robot_io.recording.read.episode import Episode
from robot_io.recording.read.foreign.mapping import Source
from robot_io.recording.read.foreign.messages import SensorReader
from robot_io.recording.read.mcap_file import Message
from robot_io.reports.html import badge, save_page, table_html
from robot_io.reports.plots import Plot

_THUMBNAILS = 8
_THUMBNAIL_WIDTH = 256
_MOST_PLOTS = 40


class _Strip:
    """Evenly spaced thumbnails of a topic whose length is not known beforehand."""

    def __init__(self) -> None:
        self._kept: list[tuple[float, bytes]] = []
        self._count = 0
        self._stride = 1

    @property
    def wants_next(self) -> bool:
        return self._count % self._stride == 0

    def add(self, time: float, frame: Any) -> None:
        """`frame` may be None unless it `wants_next`."""
        if frame and self.wants_next:
            height = max(round(_THUMBNAIL_WIDTH * frame.height / frame.width / 2), 1) * 2
            encoder = images.Encoder("jpeg", _THUMBNAIL_WIDTH, min(height, 1024))
            self._kept.append((time, encoder.encode(frame)))
            if len(self._kept) > 8 * _THUMBNAILS:
                self._kept = self._kept[::2]
                self._stride *= 2
        self._count += 1

    def html(self, topic: str) -> str:
        last = len(self._kept) - 1
        chosen = sorted({round(i * last / (_THUMBNAILS - 1)) for i in range(_THUMBNAILS)})
        figures = "".join(
            f'<figure><img alt="" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
            f"<small>{max(time, 0):.2f} s</small></figure>"
            for time, jpeg in (self._kept[index] for index in chosen if self._kept)
        )
        return figures and f'<h3>{escape(topic)}</h3><div class="strip">{figures}</div>'


class _Figures:
    """An episode's thumbnails and plots."""

    def __init__(self) -> None:
        self._strips: dict[str, _Strip] = defaultdict(_Strip)
        self._values: dict[str, Plot] = {}
        self._intervals: dict[str, Plot] = {}

    def add_sample(self, topic: str, time: float, sample: Any) -> None:
        if isinstance(sample, Image):
            self._strips[topic].add(time, sample.image)
        for field, unit, names, values in series_of(sample):
            title = f"{topic} {field.replace('_', ' ')}"
            if title not in self._values:
                self._values[title] = Plot(title, unit, names)
            self._values[title].add(time, names, values)

    def html(self, duration: float) -> str:
        parts = [strip.html(topic) for topic, strip in sorted(self._strips.items())]
        for title, plots in (("Signals", self._values), ("Time between samples", self._intervals)):
            if drawn := "".join(plots[name].html(duration) for name in sorted(plots)):
                parts.append(f'<h3>{title}</h3><div class="plots">{drawn}</div>')
        return "".join(parts)


class _BagFigures(_Figures):
    """Those of any bag, from each of its messages in turn."""

    def __init__(self, bag: Bag) -> None:
        super().__init__()
        self._bag = bag
        self._start = bag.metadata.get("start")
        self._decoding = Decoding(bag) if bag.is_ours else None
        self._roles = bag.metadata["sync"]["topics"] if bag.is_ours else {}
        self._decoders: dict[str, Callable[[bytes], Any] | None] = {}
        self._previous: dict[str, float] = {}

    def watch(self, message: Message) -> None:
        if self._start is None:
            self._start = message.time
        topic = message.topic
        time = (message.time - self._start) / 1e9
        if topic not in self._decoders:
            self._decoders[topic] = self._image_decoder(topic)
            measured = topic in self._roles and not self._roles[topic]["held"]
            if (measured or not self._decoding) and len(self._intervals) < _MOST_PLOTS:
                self._intervals[topic] = Plot(topic, "ms", [""], from_zero=True)
        if topic in self._intervals and self._previous.get(topic, 0) > 0:
            self._intervals[topic].add(time, [""], [1000 * (time - self._previous[topic])])
        self._previous[topic] = time
        if decode := self._decoders[topic]:
            strip = self._strips[topic]
            is_video = self._bag.channels[topic].type == images.VIDEO
            strip.add(time, decode(message.data) if strip.wants_next or is_video else None)
        elif self._decoding and topic in self._roles and not topic.endswith(("/sent", "_raw")):
            self.add_sample(topic, time, self._decoding.sample(message))

    def _image_decoder(self, topic: str) -> Callable[[bytes], Any] | None:
        channel = self._bag.channels[topic]
        if full_type(channel.type) not in images.TYPES or "depth" in topic.lower().split("/")[2:]:
            return None
        if self._decoding and topic in self._roles:
            return images.Decoder(channel.type).decode
        reader = SensorReader(Source("camera", topic))

        def decode(data: bytes) -> Any:
            with contextlib.suppress(ValueError):  # the report does without a thumbnail
                message = Deserializer(channel, self._bag.path)(data)
                return getattr(reader.sample(message, 0), "image", None)
            return None

        return decode


class Report:
    """The page for one episode or several."""

    def __init__(self, path: Path) -> None:
        if os.path.lexists(path) and path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{path} exists, and is not an .html file. Name another.")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"{path} can't be written. Check its folder.")
        self.path = path
        self._figures: dict[str, str] = {}

    def add(self, path: Path) -> Summary:
        with Bag(path) as bag:
            figures = _BagFigures(bag)
            summary = summary_of(bag, figures.watch)
        self._figures[summary["path"]] = figures.html(summary["duration"])
        return summary

    def add_episode(self, episode: Episode, summary: Summary) -> None:
        """One that is no bag."""
        figures = _Figures()
        for time, topic, sample in episode.samples(episode.roles):
            figures.add_sample(topic, (time - episode.start) / 1e9, sample)
        self._figures[summary["path"]] = figures.html(summary["duration"])

    def save(self, title: str, summaries: list[Summary]) -> None:
        if len(summaries) == 1:
            (name,) = wording.episode_names(summaries)
            body = f"<h1>{_title(name, summaries[0])}</h1>{self._episode(summaries[0])}"
        else:
            body = f'<h1>{escape(title)}</h1><p class="soft">{wording.tally(summaries)}</p>'
            body += table_html(wording.episode_table(summaries))
            for name, summary in zip(wording.episode_names(summaries), summaries, strict=True):
                heading = f"<summary>{_title(name, summary)}</summary>"
                body += f"<details>{heading}{self._episode(summary)}</details>"
        save_page(self.path, title, body)

    def _episode(self, summary: Summary) -> str:
        if "topics" not in summary:
            return _list(summary["reasons"]) + self._figures.get(summary["path"], "")
        parts = [f'<p class="soft">{escape(wording.headline(summary))}</p>']
        parts += [f"<p><b>{k}:</b> {escape(v)}</p>" for k, v in wording.labels(summary).items()]
        parts += [_list(summary["reasons"]), self._figures[summary["path"]]]
        parts += ["<h3>Streams</h3>", table_html(wording.topic_table(summary))]
        parts += [f"<h3>{k}</h3>{_list(lines)}" for k, lines in wording.sections(summary).items()]
        return "".join(parts)


def _title(name: str, summary: Summary) -> str:
    return f"{escape(name)} {badge(summary['verdict'])}"


def _list(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"
