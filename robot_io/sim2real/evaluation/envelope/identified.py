"""The robot that `identify` found: a bench for trials on it, and its place in an envelope."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.files.paths import expand_path
from robot_io.files.yaml_file import read_yaml
from robot_io.runtime.planning.releases import fingerprint
from robot_io.sim2real.evaluation.envelope.quantities import Quantity, Span
from robot_io.sim2real.evaluation.envelope.search import Edge
from robot_io.sim2real.evaluation.trial_setup import Bench
from robot_io.station.spec.station import Station

RANDOMISED = "randomised.yaml"
_RANGES = "ranges.yaml"
_HYBRID = "hybrid.yaml"
_FILES = (RANDOMISED, _RANGES)


def find_fit(given: str | None, station: Station) -> Path | None:
    """The folder that is given, or else the one that the station is built on, if any."""

    def is_fit(folder: Path) -> bool:
        return all((folder / name).is_file() for name in _FILES)

    if given is None:
        return next(filter(is_fit, (Path(file).parent for file in station.files)), None)
    if not is_fit(expand_path(given)):
        raise InputError(
            f"--fit: {given} lacks {' or '.join(_FILES)}. Name the folder that `robot-io identify` "
            "wrote for a station."
        )
    return expand_path(given)


def identified_bench(bench: Bench, fit: Path) -> Bench:
    """The same station and scene, with the fit's dynamics and ranges. Each fit has a folder."""
    dynamics = _dynamics_in(fit / RANDOMISED)
    residuals = _residuals_of(fit)
    for device, path in residuals.items():
        dynamics[device] = {**dynamics.get(device, {}), "residual": str(path)}
    files = [*(fit / name for name in _FILES), *residuals.values()]
    folder = Path(bench.setup.out, f"fit_{fingerprint(files)[:8]}")
    # The dynamics have a file, since a mapping would be merged with the station's own.
    station = {"extends": bench.plan.station.files[0], "dynamics": "dynamics.yaml"}
    folder.mkdir(exist_ok=True)
    for name, data in (("dynamics", dynamics), ("identified", station)):
        write_whole(folder / f"{name}.yaml", yaml.safe_dump(data, sort_keys=False).encode())
    setup = bench.setup._replace(
        station=str(folder / "identified.yaml"),
        ranges=str(fit / _RANGES),
        out=str(folder / "trials"),
        envelope="",
    )
    try:
        return Bench(setup)
    except InputError as error:
        raise InputError(f"--fit: {fit} does not suit this station. {error}") from None


def _residuals_of(fit: Path) -> dict[str, Path]:
    if not (fit / _HYBRID).is_file():
        return {}
    dynamics = _dynamics_in(fit / _HYBRID)
    named = {name: keys["residual"] for name, keys in dynamics.items() if "residual" in keys}
    return {name: fit / str(file) for name, file in named.items()}


def _dynamics_in(path: Path) -> dict[str, dict]:
    document = read_yaml(path)
    dynamics = document.data.get("dynamics") or {}
    if not (isinstance(dynamics, dict) and all(isinstance(d, dict) for d in dynamics.values())):
        problem = "`robot-io identify` writes each device's keys here. Run it again."
        raise document.error(("dynamics",), problem)
    return dynamics


def offset_of(quantity: Quantity, bench: Bench, identified: Bench) -> Span | None:
    """The values of the quantity that take the evaluated robot to the identified one's range."""
    condition = bench.setup.envelope
    ours, theirs = (
        quantity.spans(each.plan.station, each.conditions[condition])
        for each in (bench, identified)
    )
    offsets = [theirs[part][end] - ours[part][end] for part in ours for end in (0, 1)]
    return (round(min(offsets), 4) + 0.0, round(max(offsets), 4) + 0.0) if offsets else None


def is_inside(offset: Span, less: Edge | None, more: Edge | None) -> bool | None:
    """None if it lies between the last value that met the threshold and the first that missed,
    or past a cap. A direction that can't be searched, such as less delay, counts as borne."""
    verdicts: list[bool | None] = []
    for sign, needed, edge in ((-1, offset[0], less), (1, offset[1], more)):
        if edge is None or sign * needed <= sign * edge.bears:
            verdicts.append(True)
        elif edge.fails_at is not None and sign * needed >= sign * edge.fails_at:
            verdicts.append(False)
        else:
            verdicts.append(None)
    return all_of(verdicts)


def all_of(verdicts: Sequence[bool | None]) -> bool | None:
    """None stands for unknown."""
    if False in verdicts:
        return False
    return None if None in verdicts else True
