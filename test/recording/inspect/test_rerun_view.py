import subprocess
import sys


def test_view_writes_what_rerun_reads(episode, tmp_path, cli):
    cli("view", episode, "--save", file := tmp_path / "e.rrd")
    printing = [sys.executable, "-m", "rerun", "rrd", "print", str(file)]
    printed = subprocess.run(printing, capture_output=True, text=True, check=True).stdout
    for entity in ("/wrist/image_raw", "/arm/joint_states/position", "/wrist_ft/wrench/force"):
        assert entity in printed


def test_view_says_what_it_lacks(episode, cli, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert "--save" in cli("view", episode, status=2)
    monkeypatch.setitem(sys.modules, "rerun", None)
    assert "pip install rerun-sdk" in cli("view", episode, status=2)
