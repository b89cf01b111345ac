"""A short loop of images that costs an encoder what a moving, noisy camera does."""

import numpy as np

FRAMES = 12
_SWAY = 8  # pixels; the view goes round a circle of this radius, at about 4 pixels a frame
_NOISE_STRIDE = 100_003  # too far for an encoder's search to find the same noise again


def image_loop(size: tuple[int, int], noise: float, seed: list[int]) -> list[np.ndarray]:
    """`noise` is the standard deviation, in levels."""
    width, height = size
    random = np.random.default_rng(seed)
    scene = _scene(width + 2 * _SWAY, height + 2 * _SWAY, random)
    values = 3 * width * height
    grain = random.standard_normal(values + FRAMES * _NOISE_STRIDE, np.float32)
    grain = np.rint(noise * grain).astype(np.int16)
    images = []
    for index in range(FRAMES):
        angle = 2 * np.pi * index / FRAMES
        left = round(_SWAY * (1 + np.cos(angle)))
        top = round(_SWAY * (1 + np.sin(angle)))
        own_grain = grain[index * _NOISE_STRIDE :][:values].reshape(height, width, 3)
        view = scene[top : top + height, left : left + width] + own_grain
        images.append(view.clip(0, 255).astype(np.uint8))
    return images


def _scene(width: int, height: int, random: np.random.Generator) -> np.ndarray:
    """Coloured tiles with sharp edges, under uneven light."""
    rows = np.arange(height)[:, None]
    columns = np.arange(width)
    tiles = random.integers(60, 196, (height // 24 + 1, width // 24 + 1, 3), np.int16)
    light = (30 * np.sin(rows / 37) * np.cos(columns / 53)).astype(np.int16)
    return tiles[rows // 24, columns // 24] + light[..., None]
