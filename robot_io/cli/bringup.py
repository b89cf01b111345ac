import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from robot_io.cli.calibrate_servos import servos
from robot_io.cli.output import json_option, print_json, printable
from robot_io.errors import InputError

if TYPE_CHECKING:
    from robot_io.bringup.guide.procedure import Bringup

_INTERRUPTED = 130
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command()
@click.argument("station")
@click.option("--out", required=True, metavar="DIR", help="The folder to write, or to resume from.")
@click.option(
    "--backend",
    type=click.Choice(["hardware", "emulated"]),
    default="hardware",
    show_default=True,
    help="Emulated is a rehearsal, in which an emulated owner makes the moves.",
)
@click.option("--yes", is_flag=True, help="In a rehearsal, ask nothing.")
@click.option("--namespace", "-n", default="", help="The ROS namespace of the powered steps.")
@json_option
@click.pass_context
def bringup(
    context: click.Context,
    station: str,
    out: str,
    backend: str,
    yes: bool,
    namespace: str,
    as_json: bool,
) -> None:
    """Take a robot from plugged in to trusted, step by step. A failed step exits with 1.

    It checks each device with its torque off, has you move each joint by hand, and then asks to
    make small, slow moves. Run it again with the same --out to resume.
    """
    if backend == "hardware" and yes:
        raise InputError(
            "--yes is for a rehearsal, with --backend emulated. On hardware, a person must make "
            "the moves by hand and agree to the power."
        )
    from robot_io.bringup.guide.folder import GUIDE
    from robot_io.bringup.guide.procedure import Bringup
    from robot_io.cli.dialogue import Terminal
    from robot_io.files.paths import expand_path

    def calibrate(station: str, device: str, path: Path) -> None:
        context.invoke(servos, station=station, device=device, out=path)

    terminal = Terminal(expand_path(out) / GUIDE, unattended=yes)
    run = Bringup(station, out, backend, terminal, namespace)
    with contextlib.closing(terminal), contextlib.suppress(KeyboardInterrupt), _one_interrupt():
        run.run(calibrate)
    if as_json:
        _print_json(run)
    else:
        _print_summary(run)
    if not run.journal.finished:
        sys.exit(_INTERRUPTED)
    sys.exit(0 if run.journal.passed else 1)


@contextlib.contextmanager
def _one_interrupt() -> Iterator[None]:
    """A second Ctrl-C must not cut short the stop that the first began."""
    is_ending = False

    def interrupt(*_: object) -> None:
        nonlocal is_ending
        if not is_ending:
            is_ending = True
            raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _print_json(run: "Bringup") -> None:
    from robot_io.bringup.guide.folder import REPORT

    found = [
        {"key": ".".join(finding.key), "value": finding.value, "why": finding.why}
        for finding in run.folder.progress.findings
    ]
    files = {"station": str(run.folder.station), "report": str(run.folder.path / REPORT)}
    print_json(run.journal.summary() | {"found": found} | files)


def _print_summary(run: "Bringup") -> None:
    from robot_io.bringup.guide.folder import REPORT
    from robot_io.bringup.guide.report import verdict

    journal = run.journal
    folder = run.folder
    lines = ["", f"The bring-up of {run.name}: {verdict(journal)}."]
    lines += [f"  {step.name}: {problem}" for step in journal.steps for problem in step.problems]
    if journal.not_checked:
        lines += ["Not checked:", *(f"  {line}" for line in journal.not_checked)]
    corrections = dict.fromkeys(f.why for f in folder.progress.findings if f.is_correction)
    if corrections:
        lines.append(f"Your own file does not have these corrections, so use {folder.station}:")
        lines += [f"  {why}" for why in corrections]
    lines.append(f"The report is {folder.path / REPORT}.")
    if not journal.passed:
        lines.append("Run the same command again to go on.")
    elif folder.progress.backend == "hardware":
        lines.append(f"Launch it with station:={folder.station} backend:=hardware")
    click.echo("\n".join(map(printable, lines)))
