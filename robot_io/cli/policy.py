import contextlib
import math
from pathlib import Path
from typing import Any

import click

from robot_io.cli.output import json_option, print_json, printable
from robot_io.cli.policy_serve import serve
from robot_io.cli.policy_verify import verify
from robot_io.errors import InputError

_FILE = click.Path(path_type=Path)
_UNITS = click.Choice(["si", "lerobot", "lerobot_percent"])
_station = click.option("--station", required=True, help="The station that it will run on.")


def _bound(text: str) -> float:
    with contextlib.suppress(ValueError):
        bound = math.inf if text.lower() in ("none", "null") else float(text)
        if bound > 0:
            return bound
    raise ValueError("give a positive number, or none.")


def _gains(text: str) -> tuple[float, float]:
    with contextlib.suppress(ValueError):
        kp, kd = map(float, text.split(","))
        return kp, kd
    raise InputError(f'--gains: write "{text}" as two numbers, KP,KD.')


@click.group()
def policy() -> None:
    """Import a trained policy, serve it, pack it into one file, or verify it on a recording."""


@policy.command("import")
@click.argument("file", type=_FILE)
@click.option("--model", type=_FILE, help="The ONNX file; for ACT, where to write it.")
@_station
@click.option("--out", required=True, type=_FILE, help="The manifest to write.")
@click.option("--rate", type=click.FloatRange(0.5, 2000), help="Hz, if the file does not say.")
@click.option("--joints", default="", help="NAME,NAME,... in the trainer's order.")
@click.option("--command", nargs=3, type=float, help="Forward, left and yaw rate until cmd_vel.")
@click.option("--device", "devices", multiple=True, help="TERM=DEVICE: what measures a term.")
@click.option("--term", "terms", multiple=True, help="TERM={KEY: VALUE, ...}: a term's keys.")
@click.option("--unscaled", is_flag=True, help="For mjlab: no scale, clip or history but --term's.")
@click.option("--clip-actions", type=_bound, metavar="N|none", help="The agent's clip_actions.")
@click.option("--gains", multiple=True, help="PATTERN=KP,KD: the gains of the joints so named.")
@click.option("--units", type=_UNITS, help="For LeRobot: those of its dataset's joints.")
@click.option("--server", metavar="URL", help="For LeRobot: its server. ACT is then not converted.")
@click.option("--python", help="For ACT: the Python that has LeRobot. Default: this one.")
@click.option("--force", is_flag=True, help="Overwrite files.")
@json_option
def import_(
    file: Path,
    model: Path | None,
    station: str,
    out: Path,
    force: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Write a manifest from what a trainer saved.

    FILE is Unitree's deploy.yaml, Isaac Lab's params/env.yaml, an .onnx from mjlab, or a
    LeRobot checkpoint. ACT is converted to ONNX. Any other gets a manifest for `policy serve`.
    """
    from robot_io.cli.policy_report import print_policy, report_policy
    from robot_io.files.paths import expand_path
    from robot_io.files.yaml_file import parse_yaml
    from robot_io.policy.importers import import_policy
    from robot_io.policy.importers.job import Job
    from robot_io.station.resolve.load import load_station

    file = expand_path(file)
    out = expand_path(out)
    model = model and expand_path(model)
    if out.suffix.lower() == ".onnx" or out == file:
        raise InputError("--out: name a new YAML file. `policy pack` then makes one .onnx of both.")
    _refuse_overwriting(out, force)
    given["joints"] = [name.strip("'\"[]") for name in given["joints"].replace(",", " ").split()]
    given["devices"] = _pairs("--device", given["devices"])
    given["terms"] = {
        name: parse_yaml(keys, Path("--term")).data
        for name, keys in _pairs("--term", given["terms"]).items()
    }
    given["gains"] = {
        pattern: _gains(text) for pattern, text in _pairs("--gains", given["gains"]).items()
    }
    job = Job(file, out, load_station(station), model, force=force, **given)
    report = report_policy(import_policy(job)) | {"manifest": str(out), "notes": job.notes}
    if as_json:
        return print_json(report)
    print_policy(report)
    return click.echo("\n".join(map(printable, [*job.notes, f"Wrote {out}."])))


@policy.command()
@click.argument("manifest")
@_station
@click.option("--out", required=True, type=_FILE, help="The .onnx file to write.")
@click.option("--force", is_flag=True, help="Overwrite it.")
@json_option
def pack(manifest: str, station: str, out: Path, force: bool, as_json: bool) -> None:
    """Put a manifest and a sample input and output inside the model, so that one file deploys."""
    from robot_io.files.paths import expand_path
    from robot_io.policy import packing
    from robot_io.policy.loading import load_policy
    from robot_io.policy.source import find_manifest, is_model, sha256
    from robot_io.station.resolve.load import load_station

    out = expand_path(out)
    if not is_model(out):
        raise InputError(f"--out: {out.name} must end in .onnx.")
    _refuse_overwriting(out, force)
    packing.pack(load_policy(find_manifest(manifest), load_station(station)), out)
    if as_json:
        print_json({"path": str(out), "sha256": sha256(out)})
    else:
        click.echo(printable(f"Wrote {out}. Launch it with policy:={out.name}"))


def _refuse_overwriting(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise InputError(f"{path} exists. Name a new file, or add --force.")


def _pairs(option: str, words: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise InputError(f'{option}: write "{word}" as NAME=VALUE.')
        pairs[name.strip()] = value.strip()
    return pairs


@policy.command(hidden=True)
@click.option("--namespace")
@click.option("--units", type=_UNITS, default="si")
def bridge(namespace: str | None, units: str) -> None:
    """Serve a running station to the LeRobot plugin, which starts this."""
    from robot_io.lerobot_bridge import serve_plugin

    serve_plugin(namespace, units)


policy.add_command(serve)
policy.add_command(verify)
