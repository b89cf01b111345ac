"""Reads text files in the encodings that people's editors save."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

from robot_io.errors import InputError
from robot_io.files.paths import missing_file

MAX_BYTES = 1 << 20
# The first that fits is used, unless there is a byte order mark. The last fits any bytes, so a
# comment in some other encoding does not spoil a file.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns of an empty file


class Text(NamedTuple):
    """A file's text, without its byte order mark, and the encoding that it was in."""

    text: str
    encoding: str


def decode(data: bytes) -> Text:
    from bs4.dammit import UnicodeDammit  # most nodes read no text, and start sooner without it

    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
    return Text(str(decoded.unicode_markup), str(decoded.original_encoding))


def read_bytes(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    if not os.path.isfile(path):
        raise InputError(missing_file(path))
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes >> 20} MiB.")
    return data


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    return decode(read_bytes(path, max_bytes)).text
