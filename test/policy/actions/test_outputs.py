import pytest
from policies import save_linear
from turntable import TIME

from robot_io import InputError


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"action": {"device": "arm", "mode": "delta"}}, "relative_to: this key is required"),
        ({"action": {"device": "arm", "mode": "positoin"}}, 'Did you mean "position"?'),
        ({"action": {"device": "arm", "mode": "pd", "kp": 1}}, "kd: PD setpoints need both"),
        ({"action": {"device": "arm", "mode": "pose", "compliant": True}}, "no force_torque"),
        ({"action": ["arm"]}, "outputs.action.0: "),
        ({"start": {"trun": 1}}, 'Did you mean "turn"?'),
        ({"start": {"turn": 90}}, "in SI units"),
        ({"sha256": "0" * 64}, "not the model that this manifest was written for"),
        ({"normalize": {"obs": {"mean": 1}}}, "give `mean` and `std`"),
        ({"normalize": {"ob": {"mean": 1, "std": 1}}}, 'Did you mean "obs"?'),
        ({"normalize": {"obs": {"file": "net.onnx"}}}, "not a dataset's stats.json"),
        ({"state": {"h": "action"}}, "no such input"),
        ({"inputs": {}}, 'also takes "obs"'),
        ({"chunks": {"every": 5}}, "only 1 steps"),
        ({"model": ""}, "model: this key is required"),
        ({"providers": "cuda"}, "providers: this onnxruntime has no cuda"),
        ({"providers": ["tensort", "cpu"]}, 'Did you mean "tensorrt"?'),
        ({"providers": ["azure", "cpu"]}, "ran no part of this model"),
    ],
)
def test_a_manifest_that_does_not_fit(manifest, net, turntable, report, keys, expected):
    save_linear(net, [[1]])
    with pytest.raises(InputError, match=r"policy.yaml:\d+: ") as error:
        report("check", turntable(), manifest(TIME, **keys))
    assert expected in str(error.value)
