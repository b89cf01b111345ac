"""A bring-up's pages: the report, and the guide that shows what is being asked."""

from html import escape
from pathlib import Path

from robot_io.bringup.guide.folder import REPORT, Folder
from robot_io.bringup.guide.steps import Journal, Step
from robot_io.reports import pages
from robot_io.reports.html import save_page

_COLOURS = {"passed": "good", "failed": "poor", "not run": "fair", "not finished": "fair"}


def save_guide(path: Path, text: str, drawing: str = "") -> None:
    """The page reloads itself, so that it can stay open beside the robot."""
    body = f'<meta http-equiv="refresh" content="1"><h2>{escape(text)}</h2>{drawing}'
    save_page(path, "Bring-up guide", body)


def verdict(journal: Journal) -> str:
    if journal.passed:
        return "passed"
    return "failed" if any(step.result == "failed" for step in journal.steps) else "not finished"


def save_report(folder: Folder, name: str, journal: Journal) -> None:
    title = f"Bring-up of {name}"
    setting = "on its hardware"
    if folder.progress.backend == "emulated":
        setting = "in a rehearsal on emulators, which says nothing of a real robot"
    passed = sum(step.passed for step in journal.steps)
    parts = [
        f"<h1>{escape(title)} {_badge(verdict(journal))}</h1>",
        f'<p class="soft">{passed} of {len(journal.steps)} steps passed, {setting}.</p>',
        _section("To put right", [problem for step in journal.steps for problem in step.problems]),
    ]
    findings = folder.progress.findings
    if findings:
        rows = [(".".join(finding.key), str(finding.value), finding.why) for finding in findings]
        parts += ["<h3>What station.yaml adds</h3>", pages.table(("key", "value", "why"), rows)]
    parts.append(_section("Not checked", journal.not_checked))
    parts.append("<h3>Steps</h3>")
    parts += [_step(step, journal.figures.get(step.name, [])) for step in journal.steps]
    logs = [str(path.relative_to(folder.path)) for path in sorted(folder.path.glob("wire/*/*"))]
    parts.append(_section("What crossed the wires", logs))
    save_page(folder.path / REPORT, title, "".join(parts))


def _badge(result: str) -> str:
    return f'<span class="{_COLOURS[result]}">{result}</span>'


def _section(heading: str, lines: list[str]) -> str:
    return f"<h3>{heading}</h3>{pages.paragraphs(lines)}" if lines else ""


def _step(step: Step, figures: list[str]) -> str:
    resumed = ["This is kept from an earlier run."] if step.resumed else []
    body = pages.paragraphs([*step.problems, *step.notes, *resumed])
    if step.measured:
        headings = [h for h in step.measured[0] if any(row.get(h) != "" for row in step.measured)]
        rows = [["" if r.get(h) is None else str(r[h]) for h in headings] for r in step.measured]
        body += pages.table(headings, rows)
    summary = f"<summary>{escape(step.name)} {_badge(step.result)}</summary>"
    return f"<details open>{summary}{body}{''.join(figures)}</details>"
