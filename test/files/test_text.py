import pytest

from robot_io import InputError
from robot_io.files.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["\n", "a: 1\r\n", "task: ±5 €\n", "# Größe “90°”\n"])
def test_text_comes_back_as_it_was_saved(write, capfd, text, encoding):
    assert read_text(write("file", text.encode(encoding))) == text
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("encoding", ["shift_jis", "gbk"])
def test_a_comment_in_another_encoding_spoils_only_itself(write, encoding):
    lines = read_text(write("file", "# “ロボット” 90°\na: 1".encode(encoding))).split("\n")
    assert lines[1:] == ["a: 1"]


def test_a_file_past_the_limit_is_refused(write):
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        read_text(write("file", b" " * ((1 << 20) + 1)))
