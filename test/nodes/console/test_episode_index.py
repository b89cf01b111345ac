"""The list of a folder's episodes, and its count of the good ones."""

import contextlib
import random
import shutil

import pytest
from bags import cut, lockstep, mcap_of, wave
from foreign_bags import ForeignBag, robot_bag
from processes import wait_for

from robot_io import InputError
from robot_io.datasets.lerobot.export import Options, export_dataset
from robot_io.nodes.console.episode_index import CACHE, EpisodeIndex
from robot_io.recording.format import folders
from robot_io.recording.format.labels import read_labels, set_labels
from robot_io.recording.read.finding import find_bags


def settled(index):
    index.look()
    wait_for(lambda: not index.unjudged, 120)
    return index.rows


@contextlib.contextmanager
def index_of(folder):
    with contextlib.closing(EpisodeIndex(folder)) as index:
        settled(index)
        yield index


def exported(folder, out):
    try:
        report = export_dataset(find_bags(folder), out, Options(fps=5), lambda _: None)
    except InputError:  # none is good
        return []
    return [episode["path"] for episode in report["episodes"]]


@pytest.mark.parametrize(
    ("seed", "rounds"), [(0, 4), *(pytest.param(n, 15, marks=pytest.mark.long) for n in (1, 2, 3))]
)
def test_the_good_ones_are_those_that_an_export_takes_after_any_acts(
    folder, tmp_path, blind_so101, seed, rounds
):
    with lockstep(blind_so101, record=tmp_path / "blind") as robot:  # it fits no other in a dataset
        other = robot.start_episode("Wave")
        wave(robot, 0.6)
        robot.stop_episode("success")
    short = shutil.copytree(folder / "episode_000002", tmp_path / "short")
    shutil.rmtree(folder / "episode_000000")
    choice = random.Random(seed).choice
    counts = set()

    def new_place():
        return folder / choice(["", "day 2"]) / f"episode_{choice(range(1000)):06d}"

    with index_of(folder) as index:
        acts = [
            lambda name: index.label(name, {"outcome": choice(["success", "failure", "unknown"])}),
            lambda name: index.label(name, {"discarded": True}),
            lambda name: index.label(name, {"discarded": False}),
            lambda name: index.label(name, {"task": choice(["", "Nod"]), "notes": "é"}),
            lambda name: index.label(
                name, {"trim": choice([None, (0.1, 0.5), (0.2, 0.21), (9, None)])}
            ),
            lambda name: set_labels(index.entry(name).path, outcome="success", discarded=False),
            lambda name: folders.discard(index.entry(name).path),
            lambda name: shutil.copytree(choice([short, other]), new_place()),
            lambda name: cut(
                short, new_place(), mcap_of(short).stat().st_size * choice([1, 8]) // 9
            ),
        ]
        for number in range(rounds):
            for _ in range(6):
                index.look()
                with contextlib.suppress(FileExistsError):
                    choice(acts)(choice(list(index.rows)))
            rows = settled(index)
            good = [name for name, row in rows.items() if row["verdict"] in ("good", "fair")]
            taken = exported(folder, tmp_path / f"dataset {number}")
            assert {str(index.entry(name).path) for name in good} == set(taken)
            assert index.good == len(taken)
            counts.add(index.good)
    assert len(counts) > 1


def test_other_tools_bags_count_as_they_do_in_an_export(folder, tmp_path):
    with ForeignBag(folder / "a_log") as log:  # it comes first, and holds no joints
        log.numbers("/temperature", 0, [20.0])
        log.numbers("/temperature", 1, [21.0])
    robot_bag(folder / "other_robot")
    set_labels(folder / "a_log", notes="No robot")
    with index_of(folder) as index:
        assert index.good == len(exported(folder, tmp_path / "dataset")) == 2
        assert index.rows["a_log"]["notes"] == "No robot"
        assert "does not match" in index.rows["other_robot"]["reasons"][0]


def test_any_episode_is_discarded_and_restored_and_the_next_session_knows_at_once(folder):
    folders.discard(folder / "episode_000000")
    with index_of(folder) as index:
        assert (index.good, index.rows["episode_000000"]["verdict"]) == (1, "discarded")
        with index.lock:  # so no verdict has come in yet
            index.label("episode_000002", {"discarded": True, "notes": "Too slow"})
            assert (index.good, index.rows["episode_000002"]["notes"]) == (0, "Too slow")
        index.label("episode_000000", {"discarded": False})
        before = settled(index)
        assert [row["verdict"] for row in before.values()] == ["good", "poor", "discarded"]
        with pytest.raises(InputError, match="no episode"):
            index.label("../episode_000000", {"notes": "elsewhere"})
        index._save()
    assert read_labels(folder / "episode_000002").discarded
    with contextlib.closing(EpisodeIndex(folder)) as index, index.lock:
        index.look()
        assert (index.unjudged, index.rows) == ([], before)


def test_an_episode_that_cannot_be_read_is_poor_and_a_bad_cache_is_ignored(tmp_path, write):
    write(".elsewhere", "[" * 100_000)
    (tmp_path / CACHE).symlink_to(".elsewhere")
    write("episode_000007/episode_000007_0.mcap", "not a bag")
    with index_of(tmp_path) as index:
        (row,) = index.rows.values()
        assert (index.good, row["verdict"]) == (0, "poor") and "not an MCAP" in row["reasons"][0]
        wait_for(lambda: (tmp_path / CACHE).exists() and not (tmp_path / CACHE).is_symlink())
    assert (tmp_path / ".elsewhere").read_text() == "[" * 100_000
