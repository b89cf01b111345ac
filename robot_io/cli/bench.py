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
    from robot_io.bench.rows import ROWS

    for name in names:
        if name not in ROWS:
            raise InputError(f'there is no benchmark "{name}". {suggest(name, ROWS)}')
    results = []
    for name in names or ROWS:
        click.echo(f"Measuring {name}...", err=True)
        row = ROWS[name]
        ours, baseline = row.measure(seconds)
        results.append(
            {
                "name": name,
                "ours": ours,
                "baseline": baseline,
                "ratio": ours / baseline,
                "unit": row.unit,
                "against": row.against,
                "target": row.target,
            }
        )
    if as_json:
        return print_json(results)
    print_table(
        ("name", "ours", "baseline", "unit", "ratio", "target", "the baseline is"),
        (
            (
                r["name"],
                f"{r['ours']:.3g}",
                f"{r['baseline']:.3g}",
                r["unit"],
                f"{r['ratio']:.3f}",
                f"≤ {r['target']:g}",
                r["against"],
            )
            for r in results
        ),
    )
