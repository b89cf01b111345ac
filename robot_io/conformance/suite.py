"""The checks themselves. The truth comes from the world, never from the emulator."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pytest

from robot_io.conformance.rig import Rig
from robot_io.hal import CameraInfo, Depth, Joy, Setpoint
from robot_io.timing import clock

_PUSH = np.array([3.0, -5.0, 8.0, -0.3, 0.5, -0.8])
_STICKS = np.r_[0.3, -0.5, 0.8, -0.2, 0.6, -1, 1, -0.4, 1, -1, -1, 1, 1, -1, 1, -1]
_LONGEST_READ = 0.25  # seconds, after which a station gives a device up


class Conformance:
    """The tests of one driver. Subclass it in a pytest module, with a name like TestMyArm."""

    station: ClassVar[str]
    """The text of a station file, in which the device names the driver."""
    device: ClassVar[str]
    tolerance: ClassVar[float] = 0.01
    """How far a reading may be from the truth, in SI units. For an image, the mean in levels."""
    absence: ClassVar[float] = 0.2
    """Seconds for which the device is cut off. Make it longer than its own watchdog's timeout."""

    @pytest.fixture(scope="class")
    @classmethod
    def shared_rig(cls, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Rig]:
        path = tmp_path_factory.mktemp("conformance") / "station.yaml"
        path.write_text(cls.station)
        with Rig(path, cls.device) as rig:
            yield rig

    @pytest.fixture
    def rig(self, shared_rig: Rig) -> Rig:
        """Healthy, and giving samples."""
        rig = shared_rig
        rig.setpoint = None
        rig.inject("none")
        if getattr(rig.fresh(), "fault", ""):
            rig.driver.clear_fault(rig.device)
            rig.until(lambda: not rig.latest.fault, "the reset to clear the fault")
        rig.samples.clear()
        return rig

    def test_opening_moves_nothing(self, rig: Rig) -> None:
        self._assert_idle(rig)
        self._assert_true(rig, rig.fresh())

    def test_units_and_signs(self, rig: Rig) -> None:
        device = rig.device
        for direction in (1, -1):
            if device.actuated:
                self._go(rig, self._pose(rig, direction))
            elif device.kind == "leader":
                rig.world.by_hand(device)[:] = self._pose(rig, direction)
            elif device.kind == "force_torque":
                rig.world.by_hand(device)[:] = direction * _PUSH
            elif device.kind == "input":
                rig.world.by_hand(device)[:] = direction * _STICKS
            rig.until(lambda: self._error(rig, rig.latest) <= self.tolerance, "a true reading")
        if device.kind == "camera":
            self._assert_geometry(rig)

    def test_stamps(self, rig: Rig) -> None:
        stamps: list[int] = []
        ages = []
        while len(stamps) < 10:
            began = clock.now()
            new = rig.tick()
            if new:
                stamps += [sample.stamp for sample in new]
                ages.append((began - new[-1].stamp) / clock.SECOND)
        assert all(earlier < later for earlier, later in pairwise(stamps))
        assert np.median(ages) < 0.1 + 1 / rig.device.rate, "stamps are on the monotonic clock"

    def test_garbage_is_never_data(self, rig: Rig) -> None:
        rig.inject("garbage", 1, seconds=0.15)
        received = rig.run(0.15)
        rig.inject("garbage", 23)
        received += rig.run(0.3)
        rig.inject("none")
        for sample in [*received, rig.fresh()]:
            self._assert_true(rig, sample)

    def test_a_lost_message_is_survived(self, rig: Rig) -> None:
        rig.inject("drop", 23)
        for _ in range(max(round(0.3 * rig.device.rate), 5)):
            self._assert_true(rig, rig.fresh())

    @pytest.mark.parametrize("fault", ["silence", "unplug"])
    def test_an_absent_device_is_named_and_comes_back_idle(self, rig: Rig, fault: str) -> None:
        if rig.device.actuated:
            self._go(rig, self._pose(rig, 0))
            rig.driver.stop(rig.device, "hold", clock.now())
            rig.setpoint = None
        rig.inject(fault)
        back = clock.now() + clock.nanoseconds(self.absence)
        rig.until(lambda: rig.error and clock.now() > back, "a DeviceError")
        slowest = []
        for _ in range(5):
            began = clock.now()
            assert not rig.tick(), "an absent device gave a sample"
            slowest.append((clock.now() - began) / clock.SECOND - 1 / rig.device.rate)
        assert np.median(slowest) < _LONGEST_READ, "reading an absent device blocks"
        rig.inject("none")
        self._assert_true(rig, rig.fresh())
        self._assert_idle(rig)

    def test_a_stop_holds_and_a_new_start_does_not_jump(self, rig: Rig) -> None:
        if rig.device.actuated:
            self._go(rig, self._pose(rig, 1))
            rig.setpoint = None
            rig.driver.stop(rig.device, "hold", clock.now())
        before = self._where(rig)
        rig.reopen()
        state = rig.fresh()
        self._assert_true(rig, state)
        if rig.device.actuated:
            assert not state.fault
            held = state.position if state.target is None else state.target
            rig.setpoint = Setpoint(mode="position", position=held, velocity=0 * held)
        self._assert_idle(rig, before)

    @staticmethod
    def _pose(rig: Rig, direction: int) -> np.ndarray:
        """Near home, and different for each joint."""
        limits = rig.device.limits
        span = np.minimum(np.subtract(limits.upper, limits.lower), 1.5)
        shift = direction * span * np.linspace(0.08, 0.12, len(span))
        return np.clip(rig.device.home + shift, limits.lower + span / 50, limits.upper - span / 50)

    def _go(self, rig: Rig, goal: np.ndarray) -> None:
        start = rig.latest.position
        steps = max(round(0.25 * rig.device.rate), 2)
        velocity = (goal - start) * rig.device.rate / steps
        for position in np.linspace(start, goal, steps + 1):
            rig.setpoint = Setpoint(
                mode="position", position=position, velocity=velocity, source="a"
            )
            rig.tick()
        rig.setpoint = Setpoint(mode="position", position=goal, velocity=0 * goal, source="a")
        joints = rig.world.joints(rig.device.joints)
        sag = np.minimum(np.subtract(rig.device.limits.upper, rig.device.limits.lower), 1.5) / 50
        laws = rig.driver.servo_laws(rig.device)
        give = np.array([1 / law.stiffness for law in laws]) if laws else 0
        rig.until(
            lambda: (
                (
                    np.abs(joints.position - goal + give * joints.effort)
                    <= np.maximum(sag, self.tolerance)
                ).all()
                and np.abs(joints.velocity).max() < self.tolerance
            ),
            f"the joints to rest at {goal}",
        )

    @staticmethod
    def _where(rig: Rig) -> np.ndarray:
        return rig.world.joints(rig.device.joints).position if rig.device.actuated else np.zeros(1)

    def _assert_idle(self, rig: Rig, before: np.ndarray | None = None) -> None:
        before = self._where(rig) if before is None else before
        if not rig.device.actuated:
            return
        for _ in range(round(0.2 * rig.device.rate)):
            rig.tick()
            assert np.abs(self._where(rig) - before).max() <= self.tolerance, "it moved unasked"

    def _assert_true(self, rig: Rig, sample: Any) -> None:
        assert self._error(rig, sample) <= self.tolerance

    @staticmethod
    def _error(rig: Rig, sample: Any) -> float:
        if rig.device.kind == "camera":
            rendered: Any = rig.world.render(rig.device)[-1]
            assert (sample.image.shape, sample.image.dtype) == (rendered.image.shape, np.uint8)
            return float(np.abs(sample.image.astype(float) - rendered.image).mean())
        truth = rig.world.read(rig.device)
        if isinstance(truth, Joy):  # as many axes and buttons as both have
            pairs = (sample.axes, truth.axes), (sample.buttons, truth.buttons)
            return max(abs(a - b) for pair in pairs for a, b in zip(*pair, strict=False))
        assert getattr(sample, "name", ()) == rig.device.joints
        compared = ("position", "force", "torque", "orientation", "angular_velocity")
        return max(
            float(np.abs(getattr(sample, field) - getattr(truth, field)).max())
            for field in compared
            if hasattr(truth, field)
        )

    @staticmethod
    def _assert_geometry(rig: Rig) -> None:
        truths: dict[type, Any] = {type(s): s for s in rig.world.render(rig.device)}
        rig.fresh()
        given: dict[type, Any] = {type(sample): sample for sample in rig.samples}
        if CameraInfo in given:
            assert given[CameraInfo].intrinsics == pytest.approx(
                truths[CameraInfo].intrinsics, abs=0.5
            )
        if rig.device.depth:
            assert np.nanmedian(np.abs(given[Depth].depth - truths[Depth].depth)) < 0.002
