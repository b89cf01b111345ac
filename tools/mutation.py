"""Mutation testing of robot_io/safety, with mutmut: python -m tools.mutation [FILE...]

A FILE is a name such as `guard` or `filters/effort`. Mutants are run against the quick tests that
are named as the source files are, and that start no station. One that survives must be explained in
mutation_survivors.txt. An explanation that is no longer needed fails the run too.
"""

import ast
import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
SURVIVORS = Path(__file__).with_name("mutation_survivors.txt")
SOURCE = Path("robot_io/safety")
TESTS = Path("test/safety")

_QUICK = "not no_command_breaks"  # those tests send tens of thousands of random commands
_NOT_TRIED = [
    "string.lower",  # they repeat string.wrap
    "string.upper",
    "argument.removal",  # mypy refuses an argument that is missing, or None
]
Outcome = Literal["killed", "hung", "survived"]
_OUTCOMES: dict[int, Outcome] = {
    **dict.fromkeys((1, 3, -9, -11), "killed"),
    **dict.fromkeys((36, 24, -24, 152, 255), "hung"),
}
"""By mutmut's exit code. Any other, such as for a function that no test calls, is a survivor."""
_FALSY = re.compile(r'= (None|False|""|b"")$')
_WRAPPED = re.compile("XX(.*)XX")


class Mutant(NamedTuple):
    """One change to one function."""

    file: str
    function: str
    before: str
    after: str
    outcome: Outcome

    @property
    def key(self) -> str:
        return f"{self.file} {self.function}: {self.after}"

    @property
    def counts(self) -> bool:
        """Not if it changes a sentence, or assigns one falsy value for another."""
        if text := _WRAPPED.search(self.after):
            return bool(re.fullmatch(r"\w*", text[1]))
        return not (_FALSY.search(self.before) and _FALSY.search(self.after))


def all_files() -> list[str]:
    paths = sorted((ROOT / SOURCE).rglob("*.py"))
    names = (str(path.relative_to(ROOT / SOURCE).with_suffix("")) for path in paths)
    return [name for name in names if not name.endswith("__init__")]


def tests_of(file: str) -> Path:
    return TESTS / Path(file).with_name(f"test_{Path(file).name}.py")


def without_properties(source: str) -> str:
    """mutmut skips a decorated function, so `@property` becomes a call of `property`."""
    lines = source.splitlines()
    for node in ast.walk(ast.parse(source)):
        if not (isinstance(node, ast.FunctionDef) and node.end_lineno):
            continue
        if [ast.unparse(decorator) for decorator in node.decorator_list] == ["property"]:
            indent = " " * node.col_offset
            lines[node.decorator_list[0].lineno - 1] = ""
            lines[node.end_lineno - 1] += f"\n\n{indent}{node.name} = property({node.name})"
    return "\n".join(lines) + "\n"


def explained(text: str) -> set[str]:
    """The mutants that a list names. Each group of them follows a comment that says why."""
    return {line for line in text.splitlines() if line and not line.startswith("#")}


def complaints(mutants: Sequence[Mutant], listed: set[str]) -> list[str]:
    files = {mutant.file for mutant in mutants}
    survivors = {m.key: m for m in mutants if m.counts and m.outcome == "survived"}
    found = [
        f"Survived: {key}\n  It was: {mutant.before}"
        for key, mutant in survivors.items()
        if key not in listed
    ]
    hung = {m.key for m in mutants if m.outcome == "hung"}  # perhaps only on a busy computer
    stale = (key for key in sorted(listed - survivors.keys() - hung) if key.split()[0] in files)
    return found + [f"Explained, but is no survivor: {key}" for key in stale]


def _prepare(folder: Path, files: Sequence[str]) -> None:
    ignore = shutil.ignore_patterns("__pycache__", "page")
    for part in ("robot_io", "config", TESTS, "test/support"):
        shutil.copytree(ROOT / part, folder / part, ignore=ignore)
    shutil.copy(ROOT / "test/conftest.py", folder / "test")
    for file in files:
        path = folder / SOURCE / f"{file}.py"
        path.write_text(without_properties(path.read_text()))
    settings = {
        "source_paths": ["robot_io"],
        "also_copy": ["config"],
        "only_mutate": [f"{SOURCE}/{file}.py" for file in files],
        "disable_mutation_types": _NOT_TRIED,
        "pytest_add_cli_args": [
            "-p",
            "no:cacheprovider",
            "--import-mode=importlib",
            "--tb=no",
            "-k",
            _QUICK,
        ],
        "pytest_add_cli_args_test_selection": [str(tests_of(file)) for file in all_files()],
        "timeout_constant": 2.0,
        "timeout_multiplier": 5.0,
    }
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    pytest = ["[tool.pytest.ini_options]", 'pythonpath = ["test/support"]']
    (folder / "pyproject.toml").write_text("\n".join([*pytest, "[tool.mutmut]", *lines]))


def _mutants(folder: Path, file: str) -> Iterator[Mutant]:
    """From the file in which mutmut has written each function beside its mutants."""
    path = folder / "mutants" / SOURCE / f"{file}.py"
    nodes = ast.walk(ast.parse(path.read_text()))
    functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
    exit_codes = json.loads(path.with_suffix(".py.meta").read_text())["exit_code_by_key"]
    for key, exit_code in exit_codes.items():
        name = key.rpartition(".")[2]
        stem = name.rpartition("__mutmut_")[0]
        original, mutated = (_lines(functions[n]) for n in (f"{stem}__mutmut_orig", name))
        changes = difflib.SequenceMatcher(a=original, b=mutated, autojunk=False).get_opcodes()
        _, old, _, new, _ = next(change for change in changes if change[0] != "equal")
        function = stem.removeprefix("x_").removeprefix("xǁ").replace("ǁ", ".")
        yield Mutant(
            file, function, original[old], mutated[new], _OUTCOMES.get(exit_code, "survived")
        )


def _lines(function: ast.FunctionDef) -> list[str]:
    text = ast.unparse(function).replace(function.name, "...").replace("''", '""')
    return [line.strip() for line in text.splitlines()]


def run(files: Sequence[str]) -> list[Mutant]:
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _prepare(folder, files)
        command = [sys.executable, "-m", "mutmut", "run"]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"mutmut failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
        return [mutant for file in files for mutant in _mutants(folder, file)]


def main(files: Sequence[str]) -> int:
    mutants = run(files or all_files())
    listed = explained(SURVIVORS.read_text())
    counts: dict[str, Counter[str]] = {}
    for mutant in mutants:
        if mutant.counts:
            count = counts.setdefault(mutant.file, Counter())
            is_explained = mutant.outcome == "survived" and mutant.key in listed
            count["explained" if is_explained else mutant.outcome] += 1
    counts["all"] = sum(counts.values(), Counter())
    columns = ("killed", "hung", "explained", "survived")
    print(f"{'':24}", *(f"{title:>9}" for title in ("mutants", *columns)))
    for file, count in counts.items():
        print(f"{file:24}", *(f"{n:9}" for n in (count.total(), *(count[c] for c in columns))))
    found = complaints(mutants, listed)
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
