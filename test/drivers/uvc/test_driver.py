import dataclasses

import pytest
from paths import ROOT

from robot_io import InputError
from robot_io.conformance import Conformance
from robot_io.station.resolve.load import load_station
from robot_io.timing import clock

STATION = "extends: so101\ndevices: {wrist: {size: [160, 120], hardware: {driver: uvc}}}"


@pytest.mark.realtime
class TestUvc(Conformance):
    station = STATION
    device = "wrist"
    tolerance = 2.5

    @pytest.mark.parametrize(
        "fault, cause", [("garbage", "bad_frames"), ("drop", "dropped_frames")]
    )
    def test_losses_are_counted(self, rig, fault, cause):
        before = rig.driver.report(rig.device).lost.get(cause, 0)
        rig.inject(fault, 2)
        rig.until(lambda: rig.driver.report(rig.device).lost.get(cause, 0) > before + 2, cause)

    def test_images_that_queued_during_a_stall_are_skipped(self, rig):
        stalled = []
        emit = rig.driver.connection.emit

        def stall_once(*given):
            if not stalled:
                stalled.append(clock.sleep(0.4))
            emit(*given)

        rig.driver.connection = dataclasses.replace(rig.driver.connection, emit=stall_once)
        rig.until(lambda: rig.driver.report(rig.device).lost.get("late_frames"), "late frames")
        rig.fresh()


@pytest.mark.parametrize(
    "devices, message",
    [
        ("wrist: {hardware: {driver: uvc, port: x, exposure: 0.05}}", "at most 0.0333"),
        ("wrist: {hardware: {driver: uvc, port: x, camera_info: b.yaml}}", "no file .*b.yaml"),
        ("wrist: {hardware: {driver: uvc, port: x}}, b: {kind: camera, hardware: wrist}", "share"),
    ],
)
def test_wrong_options_are_found_before_anything_opens(write, devices, message):
    station = write("a.yaml", f"extends: so101\ndevices: {{{devices}}}")
    with pytest.raises(InputError, match=message):
        load_station(str(station), {"": "sim", "wrist": "hardware"})


def test_the_manuals_station(write):
    page = (ROOT / "docs/cameras.md").read_text()
    station = write("a.yaml", page.split("```yaml")[1].split("```")[0])
    loaded = load_station(str(station), {"": "sim", "wrist": "hardware", "top": "hardware"})
    assert {"uvc", "realsense"} < {connection.driver for connection in loaded.connections}
