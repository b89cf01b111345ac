import click

from robot_io.cli.output import json_option, print_json, print_table
from robot_io.errors import InputError, suggest


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--seconds", type=click.FloatRange(0.5, 600), default=5.0, help="For each measurement."
)
@json_option
def bench(names: tuple[str, ...], seconds: float, as_json: bool) -> None:
    """Measure robot_io beside its baselines. Run it on a quiet computer."""
    from robot_io.bench.rows import ROWS, UNITS

    for name in names:
        if name not in ROWS:
            raise InputError(f'there is no benchmark "{name}". {suggest(name, ROWS)}')
    results = []
    for name in names or ROWS:
        click.echo(f"Measuring {name}...", err=True)
        row = ROWS[name]
        ours, baseline = (
            measure(seconds) / UNITS[row.unit] for measure in (row.ours, row.baseline)
        )
        figures = {"ours": ours, "baseline": baseline, "ratio": ours / baseline, "unit": row.unit}
        results.append({"name": name, **figures, "target": row.target, "against": row.against})
    if as_json:
        return print_json(results)
    rows = ([f"{v:.4g}" if isinstance(v, float) else v for v in r.values()] for r in results)
    print_table(list(results[0]), rows)
