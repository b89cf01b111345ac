"""docs/reference is what the code says, and the manual's links lead somewhere."""

import inspect
import re
import sys

import pytest
from paths import ROOT
from pydantic import BaseModel

OTHERS_FORMATS = {"_Joint", "_File", "Motor", "OldMotor"}
HELPERS = {"Home", "ModelledPayload"}  # no keys of their own


@pytest.fixture(scope="module")
def pages():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT)
        from tools.reference.pages import pages
    return pages()


def test_the_pages_are_fresh(pages):
    written = {path.name: path.read_text() for path in ROOT.glob("docs/reference/*.md")}
    stale = [
        name
        for name in {*pages, *written}
        if name not in pages or written.get(name) != pages[name].text
    ]
    assert not stale, "run `make reference`"


def test_every_key_has_a_description_and_a_type(pages):
    keys = [key for page in pages.values() for key in page.keys]
    assert [key.name for key in keys if not key.meaning or "$" in key.meaning + key.default] == []
    assert [key.name for key in keys if "anything" in key.takes] == []


def test_every_model_in_the_source_is_on_a_page(pages):
    """A section that is typed `Any` and checked elsewhere is not found by following types."""
    shown = {kind for page in pages.values() for model in page.models for kind in model.__mro__}
    names = {kind.__name__ for kind in shown if issubclass(kind, BaseModel)}
    places = {(inspect.getfile(sys.modules[k.__module__]), k.__name__) for k in shown - {object}}
    missing = [
        f"{path.name}: {name}"
        for path in [*ROOT.glob("robot_io/**/*.py"), *ROOT.glob("drivers/**/*.py")]
        for name, bases in re.findall(r"^ *class (\w+)\((.*)\):", path.read_text(), re.M)
        if "bench" not in path.parts
        and names & set(re.findall(r"\w+", bases))
        and name not in OTHERS_FORMATS | HELPERS
        and (str(path), name) not in places
    ]
    assert missing == []


def anchors(page):
    text = re.sub(r"(?s)```.*?```", "", page.read_text())
    titles = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    manual = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    broken = []
    reached = set()
    for page in manual:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
            file, _, anchor = link.partition("#")
            target = (page.parent / file).resolve() if file else page
            reached |= {target} - {page}
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
    assert [page.name for page in manual[1:] if page not in reached] == []
