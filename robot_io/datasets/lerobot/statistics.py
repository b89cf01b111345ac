"""The statistics that LeRobot normalises with, in constant memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_SAMPLE = 20_000


class ValueStatistics:
    """Exact, but for the quantiles of over 20,000 rows, which come from a random sample."""

    def __init__(self, size: int) -> None:
        self._count = 0
        self._mean = np.zeros(size)
        self._squares = np.zeros(size)
        self._low = np.full(size, np.inf)
        self._high = np.full(size, -np.inf)
        self._rows = np.empty((0, size))
        self._keys = np.empty(0)

    def add(self, rows: np.ndarray, random: np.random.Generator) -> None:
        batch = ValueStatistics(0)
        rows = rows.astype(np.float64)
        batch._count = len(rows)
        batch._mean = rows.mean(axis=0)
        batch._squares = ((rows - batch._mean) ** 2).sum(axis=0)
        batch._low = rows.min(axis=0)
        batch._high = rows.max(axis=0)
        batch._rows = rows
        batch._keys = random.random(len(rows))
        self.merge(batch)

    def merge(self, other: "ValueStatistics") -> None:
        count = self._count + other._count
        shift = other._mean - self._mean
        self._squares += other._squares + shift**2 * self._count * other._count / count
        self._mean = self._mean + shift * other._count / count
        self._count = count
        self._low = np.minimum(self._low, other._low)
        self._high = np.maximum(self._high, other._high)
        keys = np.concatenate([self._keys, other._keys])
        kept = np.argsort(keys)[:_SAMPLE]
        self._rows = np.concatenate([self._rows, other._rows])[kept]
        self._keys = keys[kept]

    def result(self) -> dict[str, list]:
        figures = {"min": self._low, "max": self._high, "mean": self._mean}
        figures["std"] = np.sqrt(self._squares / self._count)
        figures |= {name: np.quantile(self._rows, q, axis=0) for name, q in QUANTILES.items()}
        return {**{name: v.tolist() for name, v in figures.items()}, "count": [self._count]}


class PixelStatistics:
    """Per channel, over every fourth pixel of every fourth line of the images that it is given.

    `levels` is what each whole number in an image stands for. `count` is for the caller to keep.
    """

    def __init__(self, channels: int, levels: np.ndarray) -> None:
        self.count = 0
        self._levels = levels
        self._images = 0
        self._histogram = np.zeros((channels, len(levels)), np.int64)

    def add(self, image: np.ndarray) -> None:
        # Each image gives another sixteenth of its pixels, so that no corner counts for more.
        row, column = divmod(self._images % 16, 4)
        self._images += 1
        pixels = image[row::4, column::4]
        for channel, counts in enumerate(self._histogram):
            counts += np.bincount(pixels[..., channel].ravel(), minlength=len(counts))

    def result(self) -> dict[str, list]:
        levels = self._levels
        seen = self._histogram > 0
        shares = self._histogram / self._histogram.sum(axis=1, keepdims=True)
        mean = shares @ levels
        below = shares.cumsum(axis=1)
        figures = {
            "min": levels[seen.argmax(axis=1)],
            "max": levels[::-1][seen[:, ::-1].argmax(axis=1)],
            "mean": mean,
            "std": np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(axis=1)),
            **{name: levels[(below >= q).argmax(axis=1)] for name, q in QUANTILES.items()},
        }
        shaped = {name: values.reshape(-1, 1, 1).tolist() for name, values in figures.items()}
        return {**shaped, "count": [self.count]}


def pooled(results: Sequence[Mapping[str, Any]]) -> dict[str, list]:
    """Of several episodes' pixels. Exact, but for the quantiles, which are averaged."""
    figures = {name: np.array([result[name] for result in results]) for name in results[0]}
    counts = figures.pop("count")[:, 0]
    whole = {name: np.average(values, axis=0, weights=counts) for name, values in figures.items()}
    squares = figures["std"] ** 2 + (figures["mean"] - whole["mean"]) ** 2
    whole["std"] = np.sqrt(np.average(squares, axis=0, weights=counts))
    whole["min"] = figures["min"].min(axis=0)
    whole["max"] = figures["max"].max(axis=0)
    return {**{name: v.tolist() for name, v in whole.items()}, "count": [int(counts.sum())]}
