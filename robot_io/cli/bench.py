from pathlib import Path
from typing import Any

import click

from robot_io.cli.output import json_option, print_json, print_table
from robot_io.errors import InputError, StationError, suggest


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--seconds", type=click.FloatRange(0.5, 600), default=5.0, help="For each measurement."
)
@click.option(
    "--go1",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="ROBOT_IO_GO1",
    help="A folder with go1_policy.onnx and scene_mjx_feetonly_flat_terrain.xml.",
)
@json_option
def bench(names: tuple[str, ...], seconds: float, go1: Path | None, as_json: bool) -> None:
    """Measure robot_io beside its baselines. Run it on a quiet computer."""
    from robot_io.bench.rows import rows

    known = rows(go1)
    for name in names:
        if name not in known:
            raise InputError(f'there is no benchmark "{name}". {suggest(name, known)}')
    chosen = {}
    for name in names or known:
        row = known[name]
        missing = row.needs() if row.needs else ""
        if missing:
            click.echo(f"Skipped {name}: {missing}", err=True)
        else:
            chosen[name] = row
    if not chosen:
        raise InputError("there is nothing left to measure.")
    results = []
    for name, row in chosen.items():
        click.echo(f"Measuring {name}...", err=True)
        try:
            results.append({"name": name, **row.run(seconds)})
        except (InputError, StationError) as error:  # the other rows are still of use
            click.echo(f"Failed {name}: {error}", err=True)
    if as_json:
        print_json(results)
    else:
        headings = ["name", "", "p50", "p99", "CPU %", "ratio", "target"]
        print_table(headings, (line for result in results for line in _lines(result)))
    if len(results) < len(chosen):
        raise SystemExit(1)


def _lines(result: dict[str, Any]) -> list[list[object]]:
    def figures(side: str) -> list[object]:
        times = [f"{result[f'{side}_{key}']:.4g} {result['unit']}" for key in ("p50", "p99")]
        cpu = result[f"{side}_cpu"]
        return [*times, None if cpu is None else f"{cpu:.1f}"]

    ratio = f"{result['ratio']:.3g} of the {result['compared']}"
    return [
        [result["name"], "ours", *figures("ours"), ratio, result["target"]],
        ["", result["against"], *figures("baseline")],
    ]
