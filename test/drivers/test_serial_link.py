import os

import pytest

from robot_io.hal import DeviceError
from robot_io.timing import clock
from robot_io_drivers import serial_link


def test_a_replugged_adapter_is_found_under_its_new_name(tmp_path, monkeypatch):
    monkeypatch.setattr(serial_link, "SERIAL_LINKS", tmp_path)
    monkeypatch.setattr(serial_link, "USB_SERIAL", tmp_path)
    first = os.openpty()
    second = os.openpty()
    (tmp_path / "by-path").mkdir()
    socket = tmp_path / "by-path/usb-0:1"
    socket.symlink_to(os.ttyname(first[1]))
    timer = tmp_path / socket.resolve().name
    timer.mkdir()
    (timer / "latency_timer").write_text("16\n")
    link = serial_link.SerialLink(socket.resolve(), 115200)
    assert link.latency == 0.016
    with pytest.raises(DeviceError, match="in use by another program"):
        serial_link.SerialLink(socket, 115200)
    os.close(first[0])
    with pytest.raises(DeviceError, match="unplugged"):
        link.read()
    socket.unlink()
    socket.symlink_to(os.ttyname(second[1]))
    clock.sleep(0.2)  # its pause between tries
    link.write(b"again")
    assert os.read(second[0], 9) == b"again"
    link.close()
    for end in (first[1], *second):
        os.close(end)
