import pytest

from robot_io.errors import InputError

HEAD = "station: gantry.yaml\ntime_limit: 1\n"
SO101 = "station: so101\ntime_limit: 1\n"


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("success: {check: touching, of: carriage, to: goal}", "changes smoothly"),
        ("success: {check: height, of: carriage, above: 0.6}", "changes smoothly"),
        ("success: []", "changes smoothly"),
        (
            "start: {bodies: {post: {x: [0, 0.1]}}}\n"
            "success: {check: distance, of: carriage, to: post, below: 1}",
            "must see where post is",
        ),
        (
            "success: {check: distance, of: carriage, to: goal, offset: [0, 1], below: 1}",
            r"`offset` is \[x, y, z\]",
        ),
    ],
)
def test_what_cannot_be_learned_is_refused_at_its_line(gantry, problem_of, task, message):
    with pytest.raises(InputError, match=rf"task.yaml:\d.*{message}"):
        problem_of(gantry(HEAD + task))


def test_a_floating_base_is_refused(gantry, problem_of, write):
    task = gantry()
    model = task.with_name("gantry.xml").read_text()
    floating = '<body name="hull"><freejoint/><geom size="0.1"/><body name="carriage"'
    model = model.replace('<body name="carriage"', floating).replace("</body>", "</body></body>", 1)
    write("gantry.xml", model)
    with pytest.raises(InputError, match="floating base"):
        problem_of(task)


def test_what_training_leaves_out_is_named(problem_of):
    problem = problem_of("so101_place")
    notes = "\n".join(problem.notes)
    assert "success.1: this has no gradient" in notes
    assert "`conditions` are for evaluate" in notes


@pytest.mark.parametrize(
    ("success", "devices", "places", "approaches"),
    [
        ("{check: joint, of: gripper, below: 0.1}", ["gripper"], {}, 0),
        ("{check: height, of: arm, above: 0.2}", ["arm"], {"arm": False}, 0),
        ("{check: height, of: cube, above: 0.1}", ["arm", "gripper"], {"cube": False}, 1),
        ("{check: tilt, of: cube, above: 1}", ["arm"], {"arm": False, "cube": True}, 1),
    ],
)
def test_the_checks_decide_what_is_moved_and_observed(
    write, problem_of, success, devices, places, approaches
):
    problem = problem_of(write("task.yaml", f"{SO101}success: {success}"))
    assert [device.name for device in problem.devices] == devices
    assert places.items() <= problem.places.items()
    assert len(problem.approaches) == approaches


def test_fixed_offsets_become_the_starting_pose_and_ranges_leave_none(gantry, problem_of):
    success = "success: {check: joint, of: x, above: 0.3}\n"
    fixed = problem_of(gantry(f"{HEAD}{success}start: {{joints: 0.1}}"))
    assert fixed.manifest["start"] == {"x": pytest.approx(0.1)}
    varied = problem_of(gantry(f"{HEAD}{success}start: {{joints: [0, 0.1]}}"))
    assert varied.manifest["start"] is None
    assert any("no starting pose" in note for note in varied.notes)
