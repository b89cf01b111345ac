"""The mutation run itself is in `make test-long`. These are its verdicts."""

import runpy
from types import SimpleNamespace

from paths import ROOT

mutation = SimpleNamespace(**runpy.run_path(str(ROOT / "tools/mutation.py")))


def survivor(before, after, file="state"):
    return mutation.Mutant(file, "f", before, after, "survived")


def test_a_new_survivor_fails_the_run_and_so_does_an_explanation_that_is_not_needed():
    mutant = survivor("a < b", "a <= b")
    assert mutation.complaints([mutant], set())[0].startswith("Survived: state f: a <= b")
    assert mutation.complaints([mutant], {mutant.key, "guard f: it was not run"}) == []
    (stale,) = mutation.complaints([mutant._replace(outcome="killed")], {mutant.key})
    assert "is no survivor" in stale
    assert mutation.complaints([mutant._replace(outcome="hung")], {mutant.key}) == []


def test_sentences_and_falsy_values_do_not_count_but_words_do():
    changes = {
        ("return 'It is hot.'", "return 'XXIt is hot.XX'"): False,
        ("a = False", "a = None"): False,
        ("a = 'idle'", "a = 'XXidleXX'"): True,
        ('return ""', "return 'XXXX'"): True,
        ("a = True", "a = None"): True,
    }
    assert {change: survivor(*change).counts for change in changes} == changes


def test_a_property_is_mutated_as_a_method_and_still_works():
    source = "class A:\n    @property\n    def b(self):\n        return 1\n"
    plain = mutation.without_properties(source)
    names = {}
    exec(plain, names)
    assert "@" not in plain and names["A"]().b == 1


def test_every_file_has_its_own_tests_and_every_explanation_its_file():
    files = mutation.all_files()
    assert [file for file in files if not (ROOT / mutation.tests_of(file)).exists()] == []
    explained = mutation.explained(mutation.SURVIVORS.read_text())
    assert {key.split()[0] for key in explained} <= set(files)
