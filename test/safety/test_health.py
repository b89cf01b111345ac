import math

import numpy as np
import pytest
from rig import MS

from robot_io.hal import CameraInfo, Depth, Device, Image, Wrench
from robot_io.safety.health import Health

SENSOR = Device(name="ft", kind="force_torque", rate=100)
CAMERA = Device(name="eye", kind="camera", rate=30)


def wrench(stamp, force=1.0, torque=1.0):
    return Wrench(stamp=stamp, force=np.full(3, force), torque=np.full(3, torque))


@pytest.mark.parametrize(("rate", "latency", "timeout"), [(100, 0, 250), (2, 0.1, 1600)])
def test_a_sensor_is_stale_after_three_periods_and_its_latency(rate, latency, timeout):
    health = Health(Device(name="ft", kind="force_torque", rate=rate, latency=latency), 9)
    assert (health.problem(0), health.is_frozen) == ("ft has sent no data yet.", False)
    health.accept(wrench(5))
    assert not health.problem(5 + timeout * MS)
    assert health.problem(6 + timeout * MS) == f"ft has sent no data for over {timeout} ms."


@pytest.mark.parametrize("bad", [wrench(1, force=math.nan), wrench(1, torque=math.inf)])
def test_a_value_that_is_not_finite_is_refused_and_named_until_a_sound_one_comes(bad):
    health = Health(SENSOR, 1)
    assert not health.accept(bad)
    assert health.problem(1) == "ft has sent no data yet: it gave a value that is not finite."
    assert health.accept(wrench(2))
    assert (health.problem(2), health.error) == ("", "")


def test_a_cameras_other_streams_do_not_hide_that_its_images_have_stopped():
    health = Health(CAMERA, 1)
    assert health.accept(Image(stamp=1, image=np.zeros((8, 8, 3), np.uint8)))
    assert health.accept(CameraInfo(stamp=1000 * MS, width=8, height=8, intrinsics=np.ones(4)))
    assert health.accept(Depth(stamp=1000 * MS, depth=np.full((8, 8), np.nan, np.float32)))
    assert "no data" in health.problem(1000 * MS)


def test_a_sensor_is_frozen_only_after_its_time_and_until_it_changes():
    health = Health(SENSOR, 2)
    found = []
    for stamp, force in ((5000 * MS, 1), (7000 * MS, 1), (7000 * MS + 1, 1), (7001 * MS, 2)):
        health.accept(wrench(stamp, force))
        assert (
            "ft is frozen: it has repeated one sample for over 2 s" in health.problem(stamp)
        ) == health.is_frozen
        found.append(health.is_frozen)
    assert found == [False, False, True, False]


def test_it_is_the_raw_reading_that_must_change():
    health = Health(SENSOR, 1)
    for second in range(3):
        health.accept(wrench(second * 1000 * MS, force=second), raw=wrench(0))
    assert health.is_frozen


@pytest.mark.parametrize(("row", "column", "is_frozen"), [(8, 8, False), (1, 1, True)])
def test_every_eighth_pixel_tells_whether_an_image_has_changed(row, column, is_frozen):
    health = Health(CAMERA, 1)
    for second in range(3):
        image = np.zeros((16, 16, 3), np.uint8)
        image[row, column] = second
        health.accept(Image(stamp=second * 1000 * MS, image=image))
    assert health.is_frozen == is_frozen


def test_a_device_that_has_no_noise_is_never_frozen():
    health = Health(SENSOR, math.inf)
    health.accept(wrench(9**20))
    assert not health.is_frozen
