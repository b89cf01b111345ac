import io
import random
import shutil
import struct
import tracemalloc

import numpy as np
import pytest
from bags import counts, counts_by_rosbags, cut, decoded, index_of, mcap_of
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

import robot_io
from robot_io import InputError
from robot_io.recording.format.metadata import Channel
from robot_io.recording.inspect.summary import summarize
from robot_io.recording.read import bag as bag_module
from robot_io.recording.read.mcap_file import McapFile
from robot_io.recording.write.bag_writer import BagWriter
from robot_io.recording.write.recovery import recover


@pytest.fixture
def chunked(episode, tmp_path):
    """The episode with a chunk every 300 messages: lockstep outruns the flushes."""
    (folder := tmp_path / "chunked").mkdir()
    writer = BagWriter(folder / "chunked_0.mcap")
    with mcap_of(episode).open("rb") as file:
        reader = make_reader(file)
        index = reader.get_summary()
        first, *later = reader.iter_metadata()
        writer.mcap.add_metadata(first.name, first.metadata)
        for channel in index.channels.values():
            schema = index.schemas[channel.schema_id]
            writer.add_channel(Channel(channel.topic, schema.name, schema.data))
        for number, (_, channel, m) in enumerate(reader.iter_messages(), 1):
            writer.write(channel.topic, m.log_time, m.publish_time, m.sequence, m.data)
            if number % 300 == 0:
                writer.mcap.flush()
        for record in later:
            writer.mcap.add_metadata(record.name, record.metadata)
    writer.close()
    return folder


def chunk_ends(bag):
    return [chunk.chunk_start_offset + chunk.chunk_length for chunk in index_of(bag).chunk_indexes]


def overwrite(bag, offset, data):
    with mcap_of(bag).open("r+b") as file:
        file.seek(offset)
        file.write(data)


def numbered(folder, padding=0):
    """Writes 20 messages in 4 chunks, and returns the file's bytes."""
    writer = BagWriter(folder / "a.mcap")
    chance = random.Random(0)
    writer.describe(format=1)
    writer.mcap.add_attachment(0, 0, "notes", "text/plain", b"attached")
    writer.add_channel(Channel("/n", "std_msgs/msg/UInt8", b"uint8 data"))
    for number in range(20):
        data = bytes([0, 1, 0, 0, number]) + chance.randbytes(padding)
        writer.write("/n", number, number, number, data)
        if number % 5 == 4:
            writer.flush()
    writer.describe(end=20)
    writer.close()
    return (folder / "a.mcap").read_bytes()


def test_a_cut_at_any_byte_leaves_every_whole_chunk(tmp_path):
    data = numbered(tmp_path)
    ends = chunk_ends(tmp_path)
    for size in range(len(data) + 1):
        file = McapFile(io.BytesIO(data[:size]), "cut")
        found = [message.sequence for batch, _ in file.batches() for message in batch]
        assert found == list(range(5 * sum(end <= size for end in ends))), size
        assert file.finished == (size == len(data)) == (not file.losses)


def test_zeros_from_any_byte_on_are_a_torn_end(tmp_path):
    data = numbered(tmp_path)
    ends = chunk_ends(tmp_path)
    for size in range(8, len(data)):
        file = McapFile(io.BytesIO(data[:size] + bytes(4096)), "zeroed")
        found = [message.sequence for batch, _ in file.batches() for message in batch or ()]
        list(file.attachments())
        assert found == list(range(len(found))) and not file.finished, size
        assert len(found) >= 5 * sum(end <= size for end in ends), size


@pytest.mark.parametrize("record", ["metadata", "attachment", "message index"])
def test_a_damaged_length_between_chunks_costs_no_chunk_and_no_memory(tmp_path, record):
    size = len(numbered(tmp_path, padding=2 << 20))
    index = index_of(tmp_path)
    offset = {
        "metadata": index.metadata_indexes[0].offset,
        "attachment": index.attachment_indexes[0].offset,
        "message index": chunk_ends(tmp_path)[0],
    }[record]
    overwrite(tmp_path, offset + 1, struct.pack("<Q", size - (4 << 20)))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"is damaged at byte {offset}: a record claims"):
            summarize(tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
    assert recover(tmp_path)["messages"] == 20


def test_recover_goes_on_after_damage_in_an_uncompressed_bag(tmp_path):
    with (tmp_path / "a.mcap").open("wb") as file:  # as `ros2 bag record` writes by default
        writer = Writer(file, compression=CompressionType.NONE, enable_crcs=False)
        writer.start("ros2")
        schema = writer.register_schema("std_msgs/msg/UInt8", "ros2msg", b"uint8 data")
        channel = writer.register_channel("/n", "cdr", schema)
        for number in range(20):
            writer.add_message(channel, number, bytes([0, 1, 0, 0, number]), number)
            if number % 5 == 4:
                writer.flush()
        writer.finish()
    overwrite(tmp_path, index_of(tmp_path).chunk_indexes[1].chunk_start_offset, b"\xff" * 16)
    recover(tmp_path)
    assert [m.data for m in decoded(tmp_path)["/n"]] == [*range(5), *range(10, 20)]


def test_a_bag_far_out_of_order_is_not_held_in_memory(tmp_path, monkeypatch):
    writer = BagWriter(tmp_path / "a.mcap")
    writer.add_channel(Channel("/n", "std_msgs/msg/UInt8", b"uint8 data"))
    for number in range(40):
        writer.write("/n", number + 1, 0, 0, bytes(1 << 20))
    writer.write("/n", 0, 0, 0, bytes(5))
    writer.close()
    monkeypatch.setattr(bag_module, "MOST_WAITING", 4 << 20, raising=False)
    tracemalloc.start()
    try:
        assert summarize(tmp_path)["topics"]["/n"]["count"] == 41
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_recover_indexes_a_cut_episode_and_keeps_the_original(chunked, tmp_path):
    ends = chunk_ends(chunked)
    total = sum(counts(summarize(chunked)).values())
    whole = mcap_of(chunked).stat().st_size
    for size in [0, 5, ends[0] - 1, ends[0], whole - 1, *random.Random(0).sample(range(whole), 12)]:
        bag = cut(chunked, tmp_path / "cut", size)
        before = summarize(bag)
        expected = min(300 * sum(end <= size for end in ends), total)
        assert before["torn"] and sum(counts(before).values()) == expected
        assert recover(bag)["messages"] == index_of(bag).statistics.message_count == expected
        assert next(bag.glob("*.torn")).read_bytes() == mcap_of(chunked).read_bytes()[:size]
        assert not summarize(bag)["torn"] and not recover(bag)["changed"]
        if expected:
            assert counts_by_rosbags(bag) == counts(before)


def test_a_torn_bag_is_read_and_exported_as_it_is(chunked, tmp_path, cli):
    bag = cut(chunked, tmp_path / "cut", chunk_ends(chunked)[4] + 2000)
    whole = list(robot_io.read_frames(chunked))
    frames = list(robot_io.read_frames(bag))
    assert 30 < len(frames) < len(whole)
    for found, expected in zip(frames, whole, strict=False):
        assert np.array_equal(found["arm"].position, expected["arm"].position)
        assert np.array_equal(found["wrist"].image, expected["wrist"].image)
    assert "Verdict: fair\n  It was never closed" in cli("inspect", bag)
    assert cli("export", "lerobot", bag, "--out", tmp_path / "d", "--json")["frames"] == len(frames)
    assert "Lost the end" in cli("recover", bag)
    assert len(list(robot_io.read_frames(bag))) == len(frames)


def test_zeros_after_a_power_cut_are_a_torn_end(chunked, tmp_path):
    ends = chunk_ends(chunked)
    bag = cut(chunked, tmp_path / "cut", ends[3] - 100)
    overwrite(bag, ends[3] - 100, bytes(1 << 16))
    assert sum(counts(summarize(bag)).values()) == 900 == recover(bag)["messages"]


@pytest.mark.parametrize("torn", [False, True])
@pytest.mark.parametrize("length", [2**62, 400 << 20, 7])
@pytest.mark.parametrize("field", [1, 25, 37, 45], ids=["record", "unpacked", "name", "packed"])
def test_a_damaged_length_is_refused_with_no_large_allocation(chunked, field, length, torn):
    index = index_of(chunked)
    damage = (
        struct.pack("<I", length % 2**32 or 2**31) if field == 37 else struct.pack("<Q", length)
    )
    overwrite(chunked, index.chunk_indexes[2].chunk_start_offset + field, damage)
    if torn:
        mcap_of(chunked).write_bytes(mcap_of(chunked).read_bytes()[:-40])
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"is damaged at byte \d+: .*robot-io recover"):
            summarize(chunked)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("field", [1, 200], ids=["length", "content"])
def test_recover_steps_over_damage_and_says_what_it_took(chunked, cli, field):
    before = decoded(chunked)
    overwrite(chunked, index_of(chunked).chunk_indexes[1].chunk_start_offset + field, b"\xff" * 8)
    report = cli("recover", chunked, "--json")
    after = decoded(chunked)
    video = len(before["/wrist/image_raw"]) - len(after["/wrist/image_raw"])
    assert report["lost_messages"] == sum(len(before[t]) - len(after[t]) for t in before)
    assert 300 <= report["lost_messages"] <= 300 + video
    ((start, end),) = report["files"][0]["holes"]
    times = [m.header.stamp.sec - 1 + m.header.stamp.nanosec / 1e9 for m in after["/arm/sent"]]
    assert 0.3 < end - start < 0.6 and not any(start + 1e-6 < t < end - 1e-6 for t in times)
    assert video == 30 - sum(m.timestamp.sec == 1 for m in after["/wrist/image_raw"])
    assert cli("inspect", chunked, "--json")["reasons"][0] == "Parts of it were damaged."


def test_any_damaged_byte_is_refused_or_harmless_and_then_recovered(chunked, tmp_path):
    data = mcap_of(chunked).read_bytes()
    chance = random.Random(1)
    places = [*chance.sample(range(8, 6000), 25), *chance.sample(range(8, len(data)), 15)]
    refused = 0
    for offset in places:
        bag = cut(chunked, tmp_path / "flipped", len(data))
        overwrite(bag, offset, bytes([data[offset] ^ 1 << chance.randrange(8)]))
        try:
            summarize(bag)
        except InputError:
            refused += 1
        assert recover(bag)["changed"]
    assert 10 < refused < len(places)


def test_recover_goes_through_a_folder_and_leaves_whole_bags_alone(session, tmp_path, cli):
    folder = shutil.copytree(session, tmp_path / "copy")
    (folder / "episode_000001/metadata.yaml").unlink()
    before = {path: path.read_bytes() for path in folder.rglob("*.mcap")}
    reports = cli("recover", folder, "--json")["episodes"]
    assert [report["changed"] for report in reports] == [False, True, False]
    assert before == {path: path.read_bytes() for path in folder.rglob("*.mcap*")}
    assert counts_by_rosbags(folder / "episode_000001")["/sync/frame"] == 31


def test_another_tools_torn_bag_is_recovered(data, tmp_path):
    bag = shutil.copytree(
        data / "mcap_rosbag2/wbag", tmp_path / "wbag", copy_function=shutil.copyfile
    )
    bag.chmod(0o755)
    (bag / "wbag_4.mcap").write_bytes((bag / "wbag_4.mcap").read_bytes()[:-100])
    assert recover(bag)["messages"] == sum(counts_by_rosbags(bag).values()) == 6074
    assert (bag / "metadata.yaml.torn").exists()
