from pathlib import Path

import click

from robot_io.cli.output import json_option, print_json, print_table, printable


@click.command()
@click.argument("bag", type=click.Path(path_type=Path))
@click.argument("policy", required=False)
@click.option(
    "--tolerance",
    default=1e-3,
    show_default=True,
    type=click.FloatRange(0),
    help="The difference that counts, in SI units.",
)
@json_option
def verify(bag: Path, policy: str | None, tolerance: float, as_json: bool) -> None:
    """Run a policy again on a recording, and report where its actions differ.

    POLICY defaults to the one that ran. Where none did, it is compared with whoever drove.
    The exit status is 1 if they differ.
    """
    from robot_io.files.paths import expand_path
    from robot_io.recording.replay.policy_verification import verify_policy

    report = verify_policy(expand_path(bag), policy, tolerance)
    if as_json:
        print_json(report)
    else:
        spans = report["differences"]
        if spans:
            rows = (
                (f"{s['from']:.3f}", f"{s['to']:.3f}", f"{s['largest']:.3g}", s["where"])
                for s in spans[:20]
            )
            print_table(("from (s)", "to (s)", "largest", "where"), rows)
        if len(spans) > 20:
            click.echo(f"And {len(spans) - 20} more.")
        lines = [
            *(f"Note: {note}" for note in report["notes"]),
            f"{report['differing']} of {report['steps']} steps differ from {report['against']} "
            f"by over {tolerance:g}. The largest difference is {report['largest']:.3g}.",
        ]
        click.echo("\n".join(map(printable, lines)))
    raise SystemExit(1 if report["differing"] else 0)
