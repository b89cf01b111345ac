import shutil
from html.parser import HTMLParser

import pytest
import zstandard
from bags import counts, lockstep, mcap_of
from mcap.writer import CompressionType, Writer
from processes import run

from robot_io.recording.write.bag_writer import BagWriter


@pytest.mark.parametrize(
    ("bag", "total", "topic", "count"),
    [
        ("mcap_image", 2, "/camera/image_raw", 2),
        ("mcap_rosbag2/bag_with_topics_and_service_events", 10, "/events/write_split", 0),
        ("mcap_rosbag2/cdr_test", 7, "/array_topic", 4),
        ("mcap_rosbag2/multiple_files", 3177, "/chatter", 3177),
        ("mcap_rosbag2/only_topics.mcap", 7, "/rosout", 0),
        ("mcap_rosbag2/talker", 20, "/parameter_events", 0),
        ("mcap_rosbag2/wbag", 6074, "AAA", 804),
    ],
)
def test_other_tools_bags_are_read(data, cli, tmp_path, bag, total, topic, count):
    found = counts(cli("inspect", data / bag, "--json"))
    assert (sum(found.values()), found[topic]) == (total, count)
    assert topic in cli("inspect", data / bag, "--html", tmp_path / "r.html")
    assert topic in (tmp_path / "r.html").read_text()


def test_a_folder_of_bags_and_lone_files_lists_them_all(data, cli):
    bags = cli("inspect", data / "mcap_rosbag2", "--json")["episodes"]
    assert [sum(counts(bag).values()) for bag in bags] == [10, 7, 3177, 7, 20, 6074]


def test_missing_splits_are_told_and_compressed_messages_give_thumbnails(data, cli, tmp_path):
    summary = cli("inspect", data / "mcap_image", "--html", tmp_path / "r.html", "--json")
    assert len(summary["missing_files"]) == 12
    assert (tmp_path / "r.html").read_text().count("data:image/jpeg") == 2


@pytest.mark.parametrize(
    "options",
    [{"use_chunking": False}, {"compression": CompressionType.LZ4, "chunk_size": 100}],
    ids=["unchunked", "lz4"],
)
def test_any_layout_and_a_compressed_file_are_read(tmp_path, cli, options):
    writer = Writer(str(tmp_path / "a.mcap"), **options)
    writer.start()
    channel = writer.register_channel("/json", "json", 0)
    for number in (*range(20), *range(22, 50)):
        writer.add_message(channel, number * 10**7, b"{}", 0)
    writer.finish()
    (tmp_path / "b.mcap.zstd").write_bytes(zstandard.compress((tmp_path / "a.mcap").read_bytes()))
    for name in ("a.mcap", "b.mcap.zstd"):
        topic = cli("inspect", tmp_path / name, "--json")["topics"]["/json"]
        assert (topic["count"], topic["gaps"], topic["longest_interval"]) == (48, 1, 0.03)


def test_a_folder_gives_a_table_in_which_a_bad_bag_is_one_row(session, tmp_path, cli):
    folder = shutil.copytree(session, tmp_path / "copy")
    mcap_of(folder / "episode_000002").write_text("not a bag")
    rows = [" ".join(line.split()) for line in cli("inspect", folder).splitlines()]
    assert rows[2] == "episode_000000 3.0 Wave success good"
    assert rows[3] == "episode_000001 1.0 Wave failure poor Its outcome is failure."
    assert "not an MCAP file" in rows[4] and rows[-1] == "3 in all, 4 s: 1 good, 0 fair, 2 poor."


def test_latency_safety_events_and_refusals_are_reported(blind_so101, tmp_path, cli):
    with lockstep(blind_so101, record=tmp_path) as robot:
        robot.sleep(0.503)
        robot.command("arm", position={"shoulder_pan": 1})  # 7 ms before the arm's next tick
        robot.sleep(0.497)
        robot.estop("Smoke.")
        with pytest.raises(Exception, match="not active"):
            robot.command("arm", position=0)
        robot.sleep(0.5)
    summary = cli("inspect", tmp_path / "episode_000000", "--json")
    assert summary["latency"]["arm"]["max"] == pytest.approx(0.007)
    assert [(e["time"], e["state"]) for e in summary["events"]] == [(0, "active"), (1, "estopped")]
    assert summary["reasons"] == [
        "At 1.0 s, estopped: Smoke.",
        "Safety refused 1 of the commands on /arm/command.",
    ]
    assert summary["topics"]["/gripper/command"]["count"] == 0
    assert summary["topics"]["/arm/joint_states"]["skew"]["max"] == pytest.approx(1 / 300, rel=1e-3)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_the_report_has_plots_and_thumbnails(episode, cli, tmp_path):
    cli("inspect", episode, "--html", tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert (page.tags.count("img"), page.tags.count("svg")) == (8, 11)
    assert "/wrist_ft/wrench force" in page.text and "shoulder_lift" in page.text


def test_users_text_stays_text(blind_so101, tmp_path, cli):
    text = "<script>alert(1)</script> [red]\x1b[2J"
    with lockstep(blind_so101, record=tmp_path / "<b>", task=text) as robot:
        robot.sleep(0.2)
        robot.estop(text)
        robot.sleep(0.2)
        bag = robot.stop_episode(notes=text)
        robot.start_episode()
    for path in (bag, bag.parent):
        shown = cli("inspect", path, "--html", tmp_path / "r.html")
        assert "\x1b" not in shown and "[red]" in shown
        page = Page(tmp_path / "r.html")
        assert "script" not in page.tags and text in page.text


def test_what_is_no_bag_is_refused_with_the_reason(tmp_path, write, episode, cli):
    result = run("inspect", write("notes.mcap", "hello, world"))
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == f"{tmp_path}/notes.mcap: this is not an MCAP file.\n"
    assert "no such bag" in cli("inspect", tmp_path / "nothing", status=2)
    assert "not a ROS 2 SQLite bag" in cli("inspect", write("old/a.db3", "").parent, status=2)
    assert "no bag here" in cli("inspect", write("empty/a.txt", "").parent, status=2)
    assert "not an .html" in cli("inspect", episode, "--html", mcap_of(episode), status=2)
    writer = BagWriter(tmp_path / "future.mcap")
    writer.describe(format=99)
    writer.close()
    assert "format 99" in cli("inspect", tmp_path / "future.mcap", status=2)
