"""Makes arrays of the bytes that a peer sent. Only numbers are accepted, so nothing is run."""

import re
from typing import Any

import numpy as np

_NUMBERS = re.compile(r"[<>|=]?[fiub][1248]|float(16|32|64)|u?int(8|16|32|64)")
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
"""What decoding a peer's message may raise."""


def array_of(data: bytes, dtype: Any, shape: Any) -> np.ndarray:
    """`dtype` is a name, such as `float32` or `<f4`. It raises one of `MALFORMED`."""
    if not (isinstance(dtype, str) and _NUMBERS.fullmatch(dtype)):
        raise ValueError("an array is not of numbers")
    return np.frombuffer(data, dtype).reshape(shape)
