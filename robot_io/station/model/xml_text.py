"""Reads XML that ROS's own, lenient parser takes and a strict one refuses."""

import re
import xml.etree.ElementTree as ET
from pathlib import Path

from robot_io.errors import InputError

XACRO_NAMESPACE = "http://www.ros.org/wiki/xacro"

_DECLARATION = re.compile(r"<\?xml\s.*?\?>", re.DOTALL)
_COMMENT = re.compile(r"<!--(.*?)(-->|\Z)", re.DOTALL)
_ROOT = re.compile(r"""<[A-Za-z_][\w.:-]*((?:[^>"']|"[^"]*"|'[^']*')*)>""")
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")
_PREFIX = re.compile(r"<([A-Za-z_][\w.-]*):\w|\s([A-Za-z_][\w.-]*):[\w.-]+\s*=\s*[\"']")


def tidy(text: str) -> str:
    """The same document, line for line, as a strict parser takes it.

    The declaration goes, since the text is decoded already. So do comments, which may hold `--`.
    """
    text = _COMMENT.sub(_line_ends, text)
    text = _DECLARATION.sub(_line_ends, text, count=1)
    text = _BARE_AMPERSAND.sub("&amp;", text)
    root = _ROOT.search(text)
    if root is None:
        return text
    added = "".join(
        f' xmlns:{prefix}="{XACRO_NAMESPACE if prefix == "xacro" else f"urn:{prefix}"}"'
        for prefix in _prefixes_beyond(text, root[1])
    )
    # A default namespace would rename every element.
    attributes = re.sub(r"""\sxmlns\s*=\s*("[^"]*"|'[^']*')""", " ", root[1])
    return text[: root.start(1)] + added + attributes + text[root.end(1) :]


def undeclared_prefixes(text: str) -> list[str]:
    text = _COMMENT.sub("", text)
    return _prefixes_beyond(text, text)


def _prefixes_beyond(text: str, declarations: str) -> list[str]:
    used = {element or attribute for element, attribute in _PREFIX.findall(text)}
    return sorted(used - {"xml", "xmlns", *re.findall(r"xmlns:([\w.-]+)\s*=", declarations)})


def parse(text: str, path: Path) -> ET.Element:
    """`text` has been through `tidy`."""
    try:
        return ET.fromstring(text)
    except ET.ParseError as error:
        cause = str(error).partition(":")[0]
        raise InputError(f"{path}:{error.position[0]}: this is not valid XML: {cause}.") from None


def _line_ends(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")
