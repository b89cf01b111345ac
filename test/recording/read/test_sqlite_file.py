"""SQLite bags, and ROS 1 bags beside them."""

import shutil
import sqlite3

import pytest
from bags import counts, counts_by_rosbags
from foreign_bags import ForeignBag, robot_bag

from robot_io import InputError
from robot_io.recording.format.metadata import Channel
from robot_io.recording.read.bag import Bag
from robot_io.recording.read.deserializer import Deserializer

COUNTS = {"/forward_position_controller/commands": 26, "/front/color/image_raw": 6}
COUNTS["/joint_states"] = 51


@pytest.mark.parametrize(
    ("kind", "compression"),
    [
        ("sqlite", None),
        ("humble", None),
        ("sqlite", "FILE"),
        ("sqlite", "MESSAGE"),
        ("ros1", None),
        ("ros1", "BZ2"),
        ("ros1", "LZ4"),
    ],
)
def test_sqlite_and_ros_1_bags_are_inspected(kind, compression, tmp_path, cli):
    written = robot_bag(tmp_path / "bag", kind, 0.5, compression)
    bag = written.rename(tmp_path / f"run #2? 100%{written.suffix.upper()}")
    summary = cli("inspect", bag, "--json", "--html", tmp_path / "r.html")
    assert counts(summary) == COUNTS
    assert summary["topics"]["/joint_states"]["rate"] == pytest.approx(100)
    assert (tmp_path / "r.html").read_text().count("data:image/jpeg") == 6


def test_a_bag_without_its_metadata_opens_and_is_recovered(tmp_path, cli):
    bag = robot_bag(tmp_path / "bag", "sqlite", 0.5)
    (bag / "metadata.yaml").unlink()
    for path in (bag, bag / "bag.db3"):
        assert counts(cli("inspect", path, "--json")) == COUNTS
    cli("recover", bag)
    assert counts_by_rosbags(bag) == COUNTS


@pytest.mark.parametrize("kind", ["mcap", "sqlite", "ros1"])
@pytest.mark.parametrize(("pause", "found"), [(0.01, [22]), (5, [11, 11])])
def test_the_parts_of_a_split_are_one_bag_and_other_files_are_not(
    kind, pause, found, tmp_path, cli
):
    (tmp_path / "runs").mkdir()
    for number, start in enumerate((0, 0.1 + pause)):
        with ForeignBag(tmp_path / f"take_{number}", kind) as bag:
            bag.states(start, start + 0.1)
        file = bag.path if kind == "ros1" else next(bag.path.glob("take*"))
        file.rename(tmp_path / "runs" / file.name)
    report = cli("inspect", tmp_path / "runs", "--json")
    assert [counts(each)["/joint_states"] for each in report.get("episodes", [report])] == found


def test_what_a_killed_recorder_left_in_its_log_is_read(tmp_path, cli):
    bag = robot_bag(tmp_path / "bag", "sqlite", 0.5)
    database = sqlite3.connect(bag / "bag.db3")
    database.executescript(
        "PRAGMA journal_mode = WAL;"
        "INSERT INTO messages (topic_id, timestamp, data) "
        "SELECT topic_id, timestamp + 1000000000, data FROM messages;"
    )
    killed = shutil.copytree(bag, tmp_path / "killed")
    database.close()
    assert counts(cli("inspect", killed, "--json"))["/joint_states"] == 102


def test_a_topic_whose_definition_the_recorder_did_not_find_spoils_nothing(tmp_path, cli):
    bag = robot_bag(tmp_path / "bag", "sqlite", 0.5)
    database = sqlite3.connect(bag / "bag.db3")
    database.executescript(
        "UPDATE message_definitions SET encoding = 'unknown', encoded_message_definition = '' "
        "WHERE topic_type LIKE '%MultiArray';"
    )
    database.close()
    assert counts(cli("inspect", bag, "--json")) == COUNTS
    with Bag(bag) as opened:
        message = next(m for m in opened.messages() if m.topic.endswith("commands"))
        assert len(Deserializer(opened.channels[message.topic], bag)(message.data).data) == 3


@pytest.mark.parametrize("kind", ["sqlite", "ros1"])
def test_a_cut_file_is_refused_with_its_name(kind, tmp_path, cli):
    bag = robot_bag(tmp_path / "bag", kind, 0.5)
    file = bag if kind == "ros1" else bag / "bag.db3"
    file.write_bytes(file.read_bytes()[:9000])
    assert cli("inspect", bag, status=2).startswith(f"{file}: this ")


@pytest.mark.parametrize("kind", ["mcap", "sqlite", "ros1", "humble"])
def test_custom_types_are_read_by_the_bags_own_definitions(kind, tmp_path, cli):
    with ForeignBag(tmp_path / "bag", kind) as written:
        written.define("lab_msgs/msg/Load", "std_msgs/Header header\nfloat32 kilograms")
        written.add("/load", 1, "lab_msgs/Load", header=written.header(1), kilograms=2.5)
    assert counts(cli("inspect", written.path, "--json")) == {"/load": 1}
    with Bag(written.path) as bag:
        (message,) = bag.messages()
        if kind == "humble":
            with pytest.raises(InputError, match="Source a workspace that has lab_msgs"):
                Deserializer(bag.channels["/load"], bag.path)
        else:
            assert Deserializer(bag.channels["/load"], bag.path)(message.data).kilograms == 2.5


def test_a_type_whose_name_is_more_than_a_name_is_refused():
    with pytest.raises(InputError, match="not a name that ROS allows"):
        Deserializer(Channel("/t", "a/msg/B:\n    pass\nclass C", b"int8 x"), "bag")
