"""The statistics that LeRobot normalises with, in constant memory."""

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


class ImageStatistics:
    """Per channel and from 0 to 1, over every fourth pixel of every fourth line."""

    def __init__(self) -> None:
        self._count = 0
        self._histogram = np.zeros((3, 256), np.int64)

    def add(self, image: np.ndarray) -> None:
        self._count += 1
        # Each image gives another sixteenth of its pixels, so that no corner counts for more.
        row, column = divmod(self._count % 16, 4)
        pixels = image[row::4, column::4]
        for channel in range(3):
            self._histogram[channel] += np.bincount(pixels[..., channel].ravel(), minlength=256)

    def merge(self, other: "ImageStatistics") -> None:
        self._count += other._count
        self._histogram += other._histogram

    def result(self) -> dict[str, list]:
        levels = np.arange(256) / 255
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
        shaped = {name: values.reshape(3, 1, 1).tolist() for name, values in figures.items()}
        return {**shaped, "count": [self._count]}
