import click

from robot_io.cli.output import json_option, namespace_option, print_json, print_table, printable
from robot_io.ipc.operator import CONSOLE, Operator
from robot_io.ipc.run_folder import RunFolder


@click.command()
@namespace_option
@json_option
def status(namespace: str | None, as_json: bool) -> None:
    """Show a running station's state, and why."""
    operator = Operator.of(RunFolder.find_one(namespace))
    report = operator.status()
    if CONSOLE in operator.nodes:
        reply = operator.ask([CONSOLE], {"action": "session"}, 0.5)[CONSOLE]
        report["console"] = reply and reply.get("url")
    if as_json:
        return print_json(report)
    lines = [f"{report['station']}: {report['state']}. {report['reason']}"]
    lines += [report["policy"]["reason"]] if report["policy"] else []
    lines += [f"The console is at {report['console']}"] if report.get("console") else []
    lines += [
        f"{name}'s clock is {host['clock_offset_ms']:+.2f} ± {host['clock_uncertainty_ms']:.2f} ms "
        f"from {report['host']}'s, which is corrected."
        for name, host in report.get("hosts", {}).items()
        if host["connected"]
    ]
    lines += [f"Warning: {warning}" for warning in report["warnings"]]
    lines += [device["last_drop"] for device in report["devices"].values() if device["last_drop"]]
    click.echo("\n".join(map(printable, lines)) + "\n")
    print_table(
        ("device", "rate, Hz", "missed ticks", "owner", "dropped"),
        (
            (
                name,
                f"{d['rate']:.1f}",
                d["missed_ticks"],
                d["owner"],
                ", ".join(f"{n} {cause}" for cause, n in d["dropped"].items()),
            )
            for name, d in report["devices"].items()
        ),
    )
