"""How far a bag's compression of images may have moved a policy's outputs."""

import io
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image as Pillow
from PIL import ImageFilter

from robot_io.hal.samples import Image
from robot_io.policy.memory import State
from robot_io.policy.policy import Policy
from robot_io.policy.term import Observation

_MARGIN = 4
_LEVELS = 2  # of 255, by which the conversion to YUV and back can shift a colour
_NOISE = 4


def _blocky(pixels: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Pillow.fromarray(pixels).save(file, "jpeg", quality=40)
    return np.asarray(Pillow.open(file)) + np.array([_LEVELS, -_LEVELS, _LEVELS])


def _grainy(pixels: np.ndarray) -> np.ndarray:
    """Compression takes a camera's noise out."""
    return pixels + np.random.default_rng(0).normal(_LEVELS, _NOISE, pixels.shape)


def _sharp(pixels: np.ndarray) -> np.ndarray:
    """It also softens edges."""
    return np.asarray(Pillow.fromarray(pixels).filter(ImageFilter.UnsharpMask(1, 100, 0)))


def _blurred(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(Pillow.fromarray(pixels).filter(ImageFilter.GaussianBlur(1)))


def _flat(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(Pillow.fromarray(pixels).filter(ImageFilter.MedianFilter(5)))


# Any one may by chance leave an output as it was, which at the first step would be a false alarm.
_DISTORTIONS = (_blocky, _grainy, _sharp, _blurred, _flat)


class CompressionAllowance:
    """What the policy saw is lost. So this distorts the stored images in several ways, each by more
    than a bag does, and allows a multiple of the most that this has changed each output by."""

    def __init__(self, policy: Policy, cameras: Collection[str]) -> None:
        self._policy = policy
        self._cameras = cameras
        self._allowed = np.zeros(policy.needs.actions)
        self._states: list[State] = []
        self.restart()

    def restart(self) -> None:
        self._states = [self._policy.new_memory().state for _ in _DISTORTIONS]

    def nearest(
        self, window: Sequence[Observation], rows: np.ndarray, recorded: np.ndarray
    ) -> np.ndarray:
        """The recorded outputs, moved toward `rows` by as much as compression explains."""
        kept = rows[: len(recorded)]
        # A recurrent state gathers the changes of all steps, so then none can be skipped.
        if self._policy.state or (np.abs(kept - recorded) > self._allowed).any():
            for index, distort in enumerate(_DISTORTIONS):
                distorted = [self._distorted(observation, distort) for observation in window]
                changed, self._states[index] = self._policy.infer(distorted, self._states[index])
                count = min(len(changed), len(rows))
                change = np.abs(changed[:count] - rows[:count]).max(axis=0)
                self._allowed = np.fmax(self._allowed, _MARGIN * change)
        return np.clip(kept, recorded - self._allowed, recorded + self._allowed)

    def _distorted(
        self, observation: Observation, distort: Callable[[np.ndarray], np.ndarray]
    ) -> Observation:
        samples = dict(observation.samples)
        for name in self._cameras:
            pixels = np.clip(np.rint(distort(samples[name].image)), 0, 255).astype(np.uint8)
            samples[name] = Image(stamp=samples[name].stamp, image=pixels)
        return replace(observation, samples=samples, read={})
