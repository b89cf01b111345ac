"""The fixtures of tests that run a policy."""

import json

import pytest
import yaml
from click.testing import CliRunner
from turntable import MODEL

from robot_io.cli import command


@pytest.fixture
def turntable(write):
    """Writes a station of one joint, which is quick to simulate."""

    def turntable(arm=(), **devices):
        write("turntable.xml", MODEL)
        free = {"avoid_collisions": False, "limits": {"velocity": 4, "acceleration": 60}}
        devices = {"arm": {"kind": "arm", "joints": ["turn"], **free, **dict(arm)}, **devices}
        return write("turntable.yaml", json.dumps({"model": "turntable.xml", "devices": devices}))

    return turntable


@pytest.fixture
def manifest(write):
    """Writes a manifest for net.onnx, whose tensors are `obs` and `action` unless told."""

    def manifest(obs=(), action=None, **keys):
        outputs = {"action": action or {"device": "arm"}}
        data = {"model": "net.onnx", "rate": 50, "inputs": {"obs": obs}, "outputs": outputs} | keys
        return write(
            "policy.yaml", json.dumps({k: v for k, v in data.items() if v != ""}, indent=1)
        )

    return manifest


@pytest.fixture
def net(tmp_path):
    return tmp_path / "net.onnx"


@pytest.fixture
def report():
    """Runs a command with --json in this process. What it refuses is raised."""

    def report(*words):
        result = CliRunner().invoke(command, [*map(str, words), "--json"], catch_exceptions=False)
        assert result.stdout.startswith("{"), result.output
        return json.loads(result.stdout)

    return report


@pytest.fixture
def imported(report, tmp_path):
    def imported(file, station, *words):
        out = tmp_path / "imported.yaml"
        report("policy", "import", file, "--station", station, "--out", out, *words)
        return yaml.safe_load(out.read_text())

    return imported
