import os

from processes import run, run_json

from robot_io.bringup import doctor
from robot_io_drivers import serial_link


def test_doctor_gives_a_fix_for_each_fault(write, tmp_path, monkeypatch):
    write("ttyUSB0", "")
    write("sys/ttyUSB0/latency_timer", "16")
    monkeypatch.setattr(serial_link, "USB_SERIAL", tmp_path / "sys")
    devices = "{arm: {hardware: {port: ttyUSB0}}, leader: {hardware: {port: gone, baud: 57600}}}"
    station = str(write("s.yaml", f"extends: koch\ndevices: {devices}"))
    with monkeypatch.context() as unprivileged:
        unprivileged.setattr(os, "access", lambda *_: False)
        unprivileged.setattr(os, "geteuid", lambda: 1000)
        unprivileged.setattr(doctor, "highest_priority", lambda: 0)
        unprivileged.setattr(doctor, "_ENOUGH_SHARED", 2**62)
        unprivileged.setattr(doctor, "_ENOUGH_DISK", 2**62)
        unprivileged.setattr(doctor, "working_backend", lambda: None)
        findings = doctor.examine(station, tmp_path / "runs")
    assert all(finding.result != "ok" and finding.fix for finding in findings)
    assert [finding.check for finding in findings] == [
        *("permissions", "latency timer", "port", "bus rate", "bus rate"),
        *("real-time priority", "shared memory", "disk", "OpenGL"),
    ]
    healthy = run_json("doctor", "aloha")
    assert [f["result"] for f in healthy if f["check"] == "bus rate"] == ["ok"] * 4
    assert run("doctor", station).returncode == 1
