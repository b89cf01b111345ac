import sys
from pathlib import Path

import click

from robot_io.cli.output import json_option, print_json, printable


@click.command()
@click.argument("station", required=False)
@click.option("--record", type=Path, default=".", help="The folder whose disk to check.")
@json_option
def doctor(station: str | None, record: Path, as_json: bool) -> None:
    """Check this computer, and a station's ports and buses. A problem exits with 1."""
    from robot_io.bringup.doctor import examine

    findings = examine(station, record.absolute())
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        for finding in findings:
            click.echo(printable(f"{finding.result:8} {finding.check}: {finding.detail}"))
            if finding.fix:
                click.echo(printable(f"{'':8} {finding.fix}"))
    sys.exit(1 if any(finding.result == "problem" for finding in findings) else 0)
