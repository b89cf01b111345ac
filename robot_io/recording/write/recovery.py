"""Makes an indexed bag of all that can be read from a torn or damaged one."""

import os
import shutil
from pathlib import Path
from typing import Any

from robot_io.errors import InputError
from robot_io.files.atomic import whole_file
from robot_io.recording.format import images, metadata
from robot_io.recording.format.folders import sync_folder
from robot_io.recording.format.metadata import Contents
from robot_io.recording.read.bag import ZSTD, Bag
from robot_io.recording.read.finding import MCAP, PACKED, ROS_1, BagFile, kind_of
from robot_io.recording.write.bag_writer import BagWriter


def recover(path: Path) -> dict[str, Any]:
    """In place. Each file that is replaced stays beside it, as NAME.torn."""
    with Bag(path, salvage=True) as bag:
        if bag.in_use:
            raise InputError(f"{path} is still being recorded.")
        try:
            return _recover(bag)
        except OSError as error:
            raise InputError(f"{path} can't be recovered here: {error.strerror}.") from None


def _recover(bag: Bag) -> dict[str, Any]:
    contents = []
    files = []
    compressed = False
    for path, file in zip(bag.paths, bag.files, strict=True):
        held = Contents(path.name)
        contents.append(held)
        for batch, _ in file.batches():
            for message in batch or ():
                held.add(message.topic, message.time)
                compressed |= message.data.startswith(ZSTD)
        list(file.attachments())
        if file.losses:
            if path.suffix == PACKED:
                raise InputError(f"{path}: unpack it with `unzstd --rm`, then recover it.")
            contents[-1], report = _rewrite(path, file, bag)
            files.append(report)
    folder = bag.path if bag.path.is_dir() else bag.path.parent
    listed = bag.listing() is not None
    # A lone file gets no metadata.yaml: its folder may be anything.
    kind = kind_of(bag.paths[0])
    relisted = bag.path.is_dir() and kind != ROS_1 and (bool(files) or not listed)
    if relisted:
        _set_listing_aside(bag)
        mode = "MESSAGE" if compressed else ""
        if bag.paths[0].suffix == PACKED:
            mode = "FILE"
        storage = "mcap" if kind == MCAP else "sqlite3"
        metadata.write_metadata(folder, bag.channels.values(), contents, mode, storage)
    counts = {topic: sum(held.counts[topic] for held in contents) for topic in bag.channels}
    sent = bag.metadata.get("sent")
    dropped = bag.metadata.get("dropped", {})
    first = min(held.first for held in contents)
    last = max(held.last for held in contents)
    return {
        "path": str(bag.path),
        "changed": bool(files) or relisted,
        "files": files,
        "messages": sum(counts.values()),
        "duration": max(last - first, 0) / 1e9,
        # Known only if the accounts at the bag's end have survived.
        "lost_messages": sent and sum(sent.values()) - sum(dropped.values()) - sum(counts.values()),
        "topics": {topic: {"count": count} for topic, count in sorted(counts.items())},
    }


def _rewrite(path: Path, file: BagFile, bag: Bag) -> tuple[Contents, dict[str, Any]]:
    draft = path.with_name(f"{path.name}.recovering")
    original = _free_name(path)
    draft.unlink(missing_ok=True)  # an interrupted recovery's
    try:
        writer = BagWriter(draft)
        holes = _copy(file, writer)
        losses = [loss._asdict() for _, loss in sorted(file.losses.items())]
        damaged = any(loss["cause"] for loss in losses)
        if "format" in bag.metadata:
            lost = sum(loss["size"] for loss in losses)
            writer.describe(recovered={"lost_bytes": lost, "damaged": damaged})
        writer.close()
        _keep_as(path, original)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    _set_listing_aside(bag)  # so that, after a kill, the next recovery sees that it must write one
    draft.rename(path)
    sync_folder(path.parent)
    writer.contents.name = path.name
    report = {"path": str(path), "original": str(original), "losses": losses, "holes": holes}
    return writer.contents, report


def _keep_as(path: Path, name: Path) -> None:
    """The file also stays where it is, or a kill could leave a folder with no bag in it."""
    try:
        os.link(path, name)
    except OSError:  # as on FAT
        with whole_file(name) as draft:
            shutil.copy(path, draft)


def _set_listing_aside(bag: Bag) -> None:
    if (listing := bag.path / metadata.NAME).exists():
        listing.rename(_free_name(listing))


def _copy(file: BagFile, writer: BagWriter) -> list[list[float]]:
    """Returns the stretches that damage took, in seconds from the first message kept."""
    for record in file.metadata:
        if record.name != "rosbag2":  # its counts would be wrong now
            writer.mcap.add_metadata(record.name, record.metadata)
    for item in file.attachments():
        writer.mcap.add_attachment(
            item.create_time, item.log_time, item.name, item.media_type, item.data
        )
    for channel in {channel.topic: channel for channel in file.channels.values()}.values():
        writer.add_channel(channel)
    videos = {topic for topic, c in writer.channels.items() if c.type == images.VIDEO}
    holes = []
    broken = False
    undecodable = set()
    held = writer.contents
    for batch, _ in file.batches():
        if batch is None:
            broken = True
            undecodable = set(videos)
        elif batch and broken:
            resumed = min(message.time for message in batch)
            broken = False
            first = min(held.first, resumed)
            holes.append([max(held.last - first, 0) / 1e9, (resumed - first) / 1e9])
        for time, stamp, topic, sequence, data in batch or ():
            if topic in undecodable and not images.is_keyframe(data):
                continue  # it would decode to a smear of the image before the hole
            undecodable.discard(topic)
            writer.write(topic, time, stamp, sequence, data)
    return holes


def _free_name(path: Path) -> Path:
    name = f"{path.name}.torn"
    number = 1
    while os.path.lexists(path.with_name(name)):
        number += 1
        name = f"{path.name}.torn{number}"
    return path.with_name(name)
