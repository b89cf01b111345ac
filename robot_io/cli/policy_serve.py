import contextlib
import os
import signal
import ssl
import sys
from pathlib import Path

import click

from robot_io.cli.output import printable
from robot_io.errors import InputError, StationError


@click.command()
@click.argument("checkpoint")
@click.option("--python", default=sys.executable, help="The one with LeRobot. Default: this one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs a key.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--device", default="", help="PyTorch's. Default: cuda if there is one, else cpu.")
@click.option("--seed", default=0, type=click.IntRange(0, 2**62), help="For each episode's noise.")
@click.option("--api-key-env", metavar="NAME", help="The variable with the key that clients need.")
@click.option("--cert", help="A certificate, to serve wss:// in place of ws://.")
@click.option("--cert-key", help="Its private key, unless that is in the same file.")
def serve(
    checkpoint: str,
    python: str,
    host: str,
    port: int,
    device: str,
    seed: int,
    api_key_env: str | None,
    cert: str | None,
    cert_key: str | None,
) -> None:
    """Serve a LeRobot checkpoint, from the Python that has LeRobot, until Ctrl-C.

    CHECKPOINT is a training run's folder, or its pretrained_model. `policy import` writes the
    manifest. Beyond loopback, clients need the key in ROBOT_IO_API_KEY.
    """
    from robot_io.files.paths import expand_path
    from robot_io.policy.checkpoint import find_checkpoint
    from robot_io.policy.engines.server import is_loopback, read_key
    from robot_io.policy.manifest import KEY_PREFIX
    from robot_io.policy.serving.process import CheckpointProcess
    from robot_io.policy.serving.server import PolicyServer

    folder = find_checkpoint(expand_path(checkpoint))
    if folder is None:
        raise InputError(
            f"{checkpoint} is not a LeRobot checkpoint: it has no config.json. For one on the Hub, "
            "first run: hf download NAME --local-dir FOLDER"
        )
    key = ""
    if api_key_env or not is_loopback(host):
        try:
            key = read_key(api_key_env or KEY_PREFIX)
        except InputError as error:
            raise InputError(
                f"This server needs a key, but {error} Set it here and on the robot's computer, "
                "to a secret such as `openssl rand -hex 16` prints."
            ) from None
    tls = (
        _tls(expand_path(cert or ""), cert_key and expand_path(cert_key))
        if cert or cert_key
        else None
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        server = stack.enter_context(contextlib.closing(PolicyServer(host, port, key, tls)))
        process = CheckpointProcess(folder, os.path.expanduser(python), device, seed)
        stack.callback(process.close)
        server.start(process.infer)
        click.echo(printable(f"Serving {folder} on {process.device}, at {server.url}"))
        raise StationError(f"The checkpoint's process ended, with status {process.wait()}.")


def _tls(certificate: Path, key: Path | str | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key or None)
    except OSError as error:
        raise InputError(f"--cert: the certificate and key can't be loaded: {error}.") from None
    return context
