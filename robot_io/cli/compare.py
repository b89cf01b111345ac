import click

from robot_io.cli.output import json_option, print_json, print_table, printable


@click.command()
@click.argument("a")
@click.argument("b")
@json_option
def compare(a: str, b: str, as_json: bool) -> None:
    """Tell whether two success rates differ, and how many trials would settle it.

    Each of A and B is a tally such as 40/50, or a folder that `evaluate` wrote. A folder stands
    for its first condition; FOLDER:worn names another, and FOLDER:worn=0.02 a sweep's value.
    """
    from robot_io.sim2real.evaluation import comparison

    result = comparison.compare(a, b)
    if as_json:
        return print_json(result)
    rows = [
        (
            f"{key.upper()}: {side['name']}",
            side.get("condition"),
            f"{side['successes']}/{side['trials']}",
            f"{side['rate']:.3f}",
            "{:.3f} to {:.3f}".format(*side["interval"]),
        )
        for key, side in (("a", result["a"]), ("b", result["b"]))
    ]
    print_table(("", "condition", "successes", "rate", "95% interval"), rows)
    for line in comparison.in_words(result):
        click.echo(printable(line))
