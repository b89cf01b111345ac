import json
import sys

import numpy as np
import pytest
from policies import save_constant, save_linear
from turntable import TIME, run, seen

from robot_io import InputError


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ({"term": "object_pose", "object": "bal"}, 'Did you mean "ball"?'),
        ({"term": "time", "pick": 1}, "pick from 0 to 0"),
        ({"term": "task"}, "another type"),
        ({"term": "topic", "topic": "a", "type": "std_msgs/Float64", "field": "dta"}, '"data"?'),
        ({"term": "topic", "topic": "a", "type": "std_msgs/String"}, "holds text"),
        ({"term": "topic", "topic": "a", "type": "std_msgs/Float64MultiArray"}, "size: a list's"),
        ({"term": "topic", "topic": "a", "type": "std_msgs/Flot64"}, '"Float64"?'),
        ({"terms": [TIME | {"history": 2}], "history": 2}, "not both"),
        ([], "give one or more terms"),
    ],
)
def test_a_wrong_term(manifest, net, turntable, report, term, expected):
    save_constant(net, [[0]], {"obs": 1})
    with pytest.raises(InputError, match=r"policy.yaml:\d+: inputs.obs") as error:
        report("check", turntable(), manifest(term))
    assert expected in str(error.value)


def test_the_manuals_own_term_through_an_entry_point(manifest, net, turntable, write, monkeypatch):
    from manual import example

    code = next(text for text in example("docs/policies.md", "python") if "(Term)" in text)
    write("site/my_terms.py", code)
    write("site/my_terms-1.dist-info/METADATA", "Name: my_terms\nVersion: 1\n")
    entry = "[robot_io.terms]\njoint_sines = my_terms:JointSines\nbroken = json:loads"
    monkeypatch.syspath_prepend(
        write("site/my_terms-1.dist-info/entry_points.txt", entry).parents[1]
    )
    save_linear(net, [[0]], 1)
    with run(turntable(), manifest({"term": "joint_sines", "device": "arm", "scale": 2})) as robot:
        robot.sleep(1)
        assert seen(robot)[0] == pytest.approx([2 * np.sin(1)], abs=1e-3)
        monkeypatch.setattr(sys.modules["my_terms"].JointSines, "read", lambda *_: json.loads(""))
        robot.sleep(0.1)
        assert "the term joint_sines: JSONDecodeError" in robot.status()["reason"]
    with pytest.raises(InputError, match="not a subclass"):
        run(turntable(), manifest({"term": "broken"}))
