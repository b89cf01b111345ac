import click

from robot_io.cli.output import json_option, print_json, print_table, printable


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--html", metavar="FILE", help="Also write the comparison as a page.")
@json_option
def compare(a: str, b: str, html: str | None, as_json: bool) -> None:
    """Tell whether two success rates differ, and how many trials would settle it.

    Each of A and B is a tally such as 40/50, or a folder that `evaluate` wrote. A folder stands
    for its first condition; FOLDER:worn names another, and FOLDER:worn=0.02 a sweep's value.
    """
    from robot_io.files.paths import expand_path
    from robot_io.sim2real.evaluation import comparison

    result = comparison.compare(a, b)
    if html:
        from robot_io.sim2real.evaluation.page import save_comparison

        save_comparison(expand_path(html), result)
    if as_json:
        print_json(result)
        return
    print_table(*comparison.table(result))
    for line in comparison.in_words(result):
        click.echo(printable(line))
