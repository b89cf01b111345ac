"""From recordings to an overlay, its ranges, a residual, and a verdict on held-out data."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from robot_io.datasets.locating import place_in_dataset
from robot_io.errors import InputError
from robot_io.files.atomic import write_whole
from robot_io.files.paths import missing_file
from robot_io.hal.device import Device
from robot_io.hal.dynamics import Dynamics
from robot_io.hal.extras import require
from robot_io.sim.gravity import GravityCompensation
from robot_io.sim.stand import floating_bases
from robot_io.sim2real.logs import pendulum
from robot_io.sim2real.logs.columns import Columns
from robot_io.sim2real.logs.recordings import Pendulum, Recording, is_our_bag
from robot_io.sim2real.sysid import fit_report
from robot_io.sim2real.sysid.fit_folder import HYBRID, RANDOMISED, REPORT, STATION, FitFolder
from robot_io.sim2real.sysid.fitting import Fit, fit_device, moving_joints
from robot_io.sim2real.sysid.judging import Trace, is_better, judge, no_better_than_the_model
from robot_io.sim2real.sysid.rehearsal import COMPLIANT
from robot_io.sim2real.sysid.residual import learn_residual
from robot_io.sim2real.twin.motion import Motion, Motors, motions_of
from robot_io.sim2real.twin.replay import Twin
from robot_io.sim2real.twin.sources import STATE, read_recording, station_of
from robot_io.station.resolve.files import find_station

_SEEN_SHARE = 0.7
_HELD_OUT_EVERY = 3
_CLEARLY_LESS = 0.9
_REJECTED = "rejected.html"


@dataclass
class Job:
    """What to fit, and where to keep it."""

    folder: FitFolder
    files: Sequence[Path]
    held_out: Sequence[Path] = ()
    station: str | None = None
    columns: Columns = Columns()  # noqa: RUF009 - it is a tuple
    bench: Pendulum | None = None
    residual: bool = True

    def require_usable(self) -> None:
        """For before a robot is moved to add to it."""
        if self.bench:
            raise InputError("--pendulum: this describes a CSV, not an excitation. Leave it out.")
        if self.station:
            find_station(self.station)
        for path in (*self.files, *self.held_out):
            if not (path.exists() or place_in_dataset(path)):
                raise InputError(missing_file(path))


def require_alike(recordings: Sequence[Recording], is_real: bool) -> None:
    """A rehearsal's recordings would pull a real robot's fit toward the simulator's."""
    for recording in recordings:
        if recording.is_real not in (None, is_real):
            what = "of a real robot" if recording.is_real else "simulated or emulated"
            raise InputError(
                f"{recording.path} is {what}, and one fit can't be of both a real robot and a "
                "rehearsal. Leave it out, or if the folder keeps it, give another --out or --fresh."
            )


def identify(job: Job, say: Callable[[str], None] = lambda text: None) -> dict[str, Any]:
    folder = job.folder
    notes = list[str]()
    twin, base = _find_twin(job)
    recordings, unseen_before = _gather(job, twin, notes)
    if any(recording.is_real for recording in recordings):
        require_alike(recordings, is_real=True)
    on_a_bench = recordings[0].pendulum is not None
    for other in recordings:
        if (other.pendulum is not None) != on_a_bench:
            raise InputError(
                f"{other.path} and {recordings[0].path} are not of one robot. Give another --out."
            )
    if on_a_bench:
        if job.station:
            raise InputError("--station: a pendulum's log describes its own. Leave this out.")
        with tempfile.TemporaryDirectory() as scratch:
            twin = Twin.of_station(str(pendulum.write_station(Path(scratch), recordings[0])))
        base = "./pendulum.yaml"
    if twin is None:
        raise InputError("--station: this is needed, since the last fit's station is not known.")
    twin = _bare(twin, recordings, notes)
    folder.start_from(twin.devices)
    residual = job.residual and _has_onnx(notes)

    fits = dict[str, Fit]()
    hybrid = {}
    seen = [motions_of(recording, twin) for recording in recordings]
    for name, device in twin.devices.items():
        motions = [each[name] for each in seen if name in each]
        if motions and moving_joints(motions).any():
            say(f"Fitting {name}.")
            last = folder.last.get(name) if unseen_before else None
            fits[name], motions, motors = _best_fit(twin, device, motions, on_a_bench, last)
            network = learn_residual(motions, motors, fits[name]) if residual else b""
            hybrid[name] = msgspec.structs.replace(fits[name].dynamics(), residual=network)
    if not fits:
        raise InputError(
            "Nothing can be fitted: outside the held-out data, no joint is both commanded and "
            "moving freely. Record some motion, or run an excitation with station:=NAME."
        )

    say("Replaying the held-out data.")
    # A pendulum has no gains before it is fitted.
    rivals: dict[str, dict] = {} if on_a_bench else {"model": {}}
    if folder.last and unseen_before:
        rivals["last_fit"] = folder.last
    traces = _judged(recordings, twin, rivals, fits, hybrid if residual else {})
    worse = no_better_than_the_model(fits, traces)
    if worse and len(worse) < len(fits) and not worse & folder.last.keys():
        for name in sorted(worse):
            del fits[name], hybrid[name]
            notes.append(f"The fit of {name} is no better than the model, so it is left out.")
        traces = _judged(recordings, twin, rivals, fits, hybrid if residual else {})
    if base is None:
        notes.append("No station file was found, so give --station to have one written.")
    result = fit_report.summarise(recordings, twin.devices, fits, traces, notes)
    has_news = len(recordings) > len(folder.recordings())
    result["written"] = is_better(fits, traces, against_the_last=has_news)
    result["kept_last_fit"] = bool(folder.last) and not result["written"]
    if not result["written"]:
        stays = " The last fit stays, without the new recordings." if folder.last else ""
        result["notes"].append(f"This fit is no gain, so it is not written.{stays} See the plots.")
        page = folder.path / _REJECTED
        fit_report.write_page(page, result, traces)
        return result | {"files": {"report": str(page)}}
    if not result["residual_helps"]:
        hybrid = {name: fit.dynamics() for name, fit in fits.items()}
    try:
        _make_way(folder.path)
        if on_a_bench:
            pendulum.write_station(folder.path, recordings[0])
        names = folder.save(base, recordings, twin.devices, hybrid, fits, result)
    except OSError as error:
        raise InputError(f"{error.filename or folder.path}: {error.strerror}.") from None
    fit_report.write_page(folder.path / REPORT, result, traces)
    return result | {"files": {Path(n).stem: str(folder.path / n) for n in (*names, REPORT)}}


def _best_fit(
    twin: Twin, device: Device, motions: list[Motion], on_a_bench: bool, last: Dynamics | None
) -> tuple[Fit, list[Motion], Motors]:
    """With the motions and motors that it is of.

    The real controller may or may not carry the weight that the simulated one does, so both are
    tried. Otherwise a robot that does not sag would pass for one with far stiffer motors.
    """
    motors = Motors(twin.model(), device)
    sagging = fit_device(motions, motors, not on_a_bench, last), motions, motors
    model = twin.model()
    is_compensated = set(device.joints) <= set(GravityCompensation(model, ()).joints)
    if on_a_bench or device.kp or device.servos or not is_compensated:
        return sagging
    motors = Motors(model, device)
    motions = [motion.compensated() for motion in motions]
    fit = replace(fit_device(motions, motors, True, last), gravity_compensation=True)
    return (fit, motions, motors) if fit.error < _CLEARLY_LESS * sagging[0].error else sagging


def _make_way(folder: Path) -> None:
    """Until the save has ended, the folder has no station that could mix two fits."""
    if not (folder / STATE).exists():
        write_whole(folder / STATE, b"{}")  # it marks the folder as a fit's, for a rerun
    for name in (HYBRID, RANDOMISED, STATION, REPORT, _REJECTED):
        (folder / name).unlink(missing_ok=True)


def _judged(
    recordings: Sequence[Recording],
    twin: Twin,
    rivals: dict[str, dict],
    fits: dict[str, Fit],
    hybrid: dict[str, Dynamics],
) -> list[Trace]:
    models = rivals | {"fit": {name: fit.dynamics() for name, fit in fits.items()}}
    if hybrid:
        models["hybrid"] = hybrid
    twins = {model: twin.with_dynamics(dynamics) for model, dynamics in models.items()}
    fitted = {name: np.isfinite(fit.deviations).any(axis=0) for name, fit in fits.items()}
    return list(judge(recordings, twins, fitted))


def _find_twin(job: Job) -> tuple[Twin | None, str | None]:
    """And the station that the fit's own will extend."""
    bag = next(filter(is_our_bag, [*job.files, *job.held_out]), None)
    name = job.station or job.folder.station
    path = find_station(name) if name else bag and station_of(bag)
    if path:
        return Twin.of_station(str(path)), job.folder.base_of(path)
    return Twin.of_bag(bag) if bag else None, None


def _gather(job: Job, twin: Twin | None, notes: list[str]) -> tuple[list[Recording], bool]:
    """Old and new, each with its held-out part, and whether the last fit saw none of those."""
    known = {recording.fingerprint: recording for recording in job.folder.recordings()}
    if known:
        notes.append(f"This refines the last fit, with its {len(known)} recordings.")
    new, held = (
        {recording.fingerprint: recording for recording in _read(paths, job, twin, notes)}
        for paths in (job.files, job.held_out)
    )
    for recording in (*new.values(), *held.values()):
        if recording.time_column:
            notes.append(f"In {recording.name}, {recording.time_column.in_words()}.")
    # In the order of their contents' hashes, so that neither names nor a user's order choose.
    fresh = [new[key] for key in sorted(new.keys() - known.keys() - held.keys())]
    for index, recording in enumerate(() if held else fresh):
        start, end = recording.span
        if len(fresh) < _HELD_OUT_EVERY:
            recording.held_out_from = start + _SEEN_SHARE * (end - start)
        elif index % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1:
            recording.held_out_from = start
    unseen = all(known[key].held_out_from <= known[key].span[0] for key in held.keys() & known)
    for recording in held.values():
        recording.held_out_from = recording.span[0]
    everything = known | {recording.fingerprint: recording for recording in fresh} | held
    if not everything:
        raise InputError("Name bags or logs, or a station to excite, such as station:=so101.")
    return list(everything.values()), unseen


def _read(paths: Sequence[Path], job: Job, twin: Twin | None, notes: list[str]) -> list[Recording]:
    """Without the stopped excitations of hands and legs, which may have stood or been jammed."""
    usable = []
    for path in paths:
        recording = read_recording(path, twin, job.columns, job.bench)
        kinds = {device.kind for device in recording.devices.values()}
        if recording.was_stopped and kinds & set(COMPLIANT):
            notes.append(f"{path} is left out, since that excitation was stopped.")
        else:
            usable.append(recording)
    if paths and not usable:
        raise InputError(f"{notes[-1]} Record another.")
    return usable


def _bare(twin: Twin, recordings: Sequence[Recording], notes: list[str]) -> Twin:
    """The model alone: a station's own `dynamics` must not pass for something found."""
    for recording in recordings:
        twin.require_fit(recording)
    model = twin.model()
    floats = bool(floating_bases(model, twin.devices.values()))
    twin = replace(twin.with_dynamics({}), hung=floats)
    if floats:
        for recording in recordings:
            recording.set_free = -np.inf
        notes += _how_it_hung(twin, recordings)
    return twin


def _how_it_hung(twin: Twin, recordings: Sequence[Recording]) -> Iterator[str]:
    model = twin.model()
    sways = [twin.sway(recording, model) for recording in recordings]
    if not all(recording.is_excitation for recording in recordings):
        yield "The robot is taken to hang. With its feet on the ground, the fit is wrong."
    if not all(sways):
        yield "With no IMU on the base, it is taken to be level and still, as on a rigid stand."
    if all(sway and sway.trunk for sway in sways):
        trunk = ", ".join(next(filter(None, sways)).trunk)
        yield (
            f"The base swung, so what holds it may pull on {trunk}. Those are not fitted: "
            "for them, fix the base to a rigid stand."
        )


def _has_onnx(notes: list[str]) -> bool:
    try:
        require("onnx", "onnx", "The learned residual")
    except InputError as error:
        notes.append(str(error))
        return False
    return True
