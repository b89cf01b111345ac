import contextlib
import signal
import threading

import click

from robot_io.cli.output import printable
from robot_io.errors import InputError


@click.command()
@click.argument("folder")
@click.option(
    "--console",
    default="on",
    metavar="[HOST:]PORT",
    help="Where to listen (default: port 8765 on loopback, or else a free one).",
)
@click.option("--cert", default="", metavar="FILE", help="A PEM certificate, for HTTPS.")
@click.option("--key", default="", metavar="FILE", help="Its key, if that is another file.")
def review(folder: str, console: str, cert: str, key: str) -> None:
    """Watch, label, trim and discard a folder's episodes in a browser. It needs no station."""
    from robot_io.files.paths import expand_path
    from robot_io.launch_args.console_address import choose_address
    from robot_io.nodes.console.review import Review

    try:
        address = choose_address(console.lower(), cert, key)
    except ValueError:
        raise InputError("--console: give a port, or an address such as 0.0.0.0:8765.") from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    page = Review(expand_path(folder), address)
    with contextlib.closing(page), contextlib.suppress(KeyboardInterrupt):
        click.echo(printable(f"The episodes are at {address.url}"))
        click.echo("Changes are saved as you make them. Ctrl-C ends this.")
        threading.Event().wait()
