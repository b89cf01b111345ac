"""Whether each connection opens, what is on it, and how well it delivers."""

from pathlib import Path

from robot_io.bringup.guide.bench import AGAIN, Bench
from robot_io.bringup.guide.reader import Reader
from robot_io.bringup.guide.steps import Step
from robot_io.bringup.scan.servos import scan_port, usb_ports
from robot_io.errors import DeviceError
from robot_io.hal import Identity, JointState
from robot_io.timing import clock
from robot_io_drivers.common.servo.driver import ServoDriver
from robot_io_drivers.serial_link import stable_path

_MIN_RATE = 0.9  # of the station's
_MAX_LOST = 0.02
_MIN_SAMPLES = 30
_MAX_COUNT_TIME = 10.0  # seconds
_TRIES = 3
_HIGHEST_ID = 20


def _port_of(reader: Reader) -> Path | None:
    port = reader.plan.options[reader.host].get("port")
    return Path(port) if isinstance(port, str) else None


def check_connection(bench: Bench, reader: Reader) -> bool:
    port = _port_of(reader)
    with bench.journal.step(f"{reader.host}: connection") as step:
        try:
            reader.wait_until_open()
        except DeviceError:
            if port:
                step.notes += _scan(reader, port)
            raise
        samples = [reader.fresh(device) for device in reader.devices]
        for device, sample, report in zip(reader.devices, samples, reader.reports(), strict=True):
            fault = sample.fault if isinstance(sample, JointState) else ""
            step.notes += [f"{device.name}: {note}" for note in (report.warning, fault) if note]
        if port and stable_path(port) != port:
            why = f"This name stays the same after a replug, unlike {port}."
            key = ["devices", reader.host, "hardware", "port"]
            bench.folder.set(key, str(stable_path(port)), why, [reader.host], is_correction=False)
    return step.passed


def _scan(reader: Reader, port: Path) -> list[str]:
    plugged_in = ", ".join(str(stable_path(other)) for other in usb_ports()) or "none"
    notes = [f"The USB serial ports that are plugged in: {plugged_in}."]
    if issubclass(reader.kind, ServoDriver) and port.exists():
        servos = scan_port(port, "", range(_HIGHEST_ID + 1)).servos
        found = "; ".join(f"{s.driver} {s.model}, ID {s.id}, {s.baud} baud" for s in servos)
        notes.append(f"A scan of {port} finds: {found or 'nothing'}.")
    return notes


def check_identity(bench: Bench, reader: Reader) -> None:
    journal = bench.journal
    try:
        by_device = reader.call(
            lambda driver: [driver.identify(device) for device in reader.devices]
        )
    except DeviceError as error:
        with journal.step(f"{reader.host}: identity") as step:
            step.problems.append(f"{error}.")
        return
    identities = list(dict.fromkeys(identity for own in by_device for identity in own))
    if identities:
        with journal.step(f"{reader.host}: identity") as step:
            step.measured += [
                {"part": i.part, "model": i.model, "serial": i.serial, "firmware": i.firmware}
                for i in identities
            ]
            step.problems += dict.fromkeys(i.problem for i in identities if i.problem)
    else:
        journal.not_checked.append(f"The model and firmware of {reader.host}: it does not say.")
    supplied = [i for i in identities if i.supply is not None and i.supply_range]
    if supplied:
        with journal.step(f"{reader.host}: supply") as step:
            judge_supply(reader.host, supplied, step)
    elif any(device.actuated for device in reader.devices):
        journal.not_checked.append(f"The supply of {reader.host}: it does not say.")


def judge_supply(host: str, identities: list[Identity], step: Step) -> None:
    weak = []
    strong = []
    for identity in identities:
        assert identity.supply is not None and identity.supply_range
        low, high = identity.supply_range
        part = identity.part or host
        step.measured.append(
            {"part": part, "supply (V)": identity.supply, "needs (V)": f"{low:g} to {high:g}"}
        )
        found = f"{part} has {identity.supply:.1f} V, and needs {low:g} to {high:g} V"
        if identity.supply < low:
            weak.append(found)
        elif identity.supply > high:
            strong.append(found)
    if weak:
        cause = "Check that it has its own power supply, switched on, and not that of another part"
        if len(weak) < len(identities):
            cause = "Others on the same cable have enough, so check the cables up to it"
        step.problems.append(f"The supply is too weak: {weak[0]}. {cause}. {AGAIN}")
    if strong:
        step.problems.append(
            f"The supply is too high: {strong[0]}. Unplug it now, and use its own. {AGAIN}"
        )


def check_rates(bench: Bench, readers: list[Reader]) -> None:
    """Together, since cameras share their USB bus. A busy moment of this computer's is retried."""
    for reader in readers:
        reader.set_full_rate(True)
    for _ in range(_TRIES):
        found = _measure_rates(readers)
        if not any(attempt.problems for attempt in found):
            break
    for reader, attempt in zip(readers, found, strict=True):
        reader.set_full_rate(False)
        with bench.journal.step(attempt.name) as step:
            step.problems += attempt.problems
            step.notes += attempt.notes
            step.measured += attempt.measured


def _measure_rates(readers: list[Reader]) -> list[Step]:
    slowest = min(device.sample_rate for reader in readers for device in reader.devices)
    before = [(r.lost(), [r.mark(device) for device in r.devices]) for r in readers]
    clock.sleep(min(max(1.0, _MIN_SAMPLES / slowest), _MAX_COUNT_TIME))
    steps = [Step(f"{reader.host}: rate") for reader in readers]
    for reader, step, (lost, marks) in zip(readers, steps, before, strict=True):
        _judge_rates(reader, marks, step)
        counted = zip(reader.devices, marks, strict=True)
        samples = max(reader.counts[device.name] - count for device, (count, _) in counted)
        judge_losses(reader.host, reader.lost() - lost, samples, step)
    return steps


def _judge_rates(reader: Reader, marks: list[tuple[int, int]], step: Step) -> None:
    for device, (count, stamp) in zip(reader.devices, marks, strict=True):
        new_count, new_stamp = reader.mark(device)
        rate = (new_count - count) * clock.SECOND / max(new_stamp - stamp, 1)
        wanted = device.sample_rate
        step.measured.append(
            {"device": device.name, "rate (Hz)": round(rate, 1), "wanted (Hz)": wanted}
        )
        problem = reader.problem(device)
        if problem:
            step.problems.append(problem)
        elif rate < _MIN_RATE * wanted:
            advice = "Close other programs, and plug it straight into the computer, with no hub."
            if device.kind == "camera":
                advice = (
                    "Give it more light, a USB port that it does not share, or a smaller `size`."
                )
            step.problems.append(
                f"{device.name} gives {rate:.1f} samples a second, and the station expects "
                f"{wanted:g}. {advice} If that is all that it can do, lower its `rate`."
            )


def judge_losses(host: str, lost: dict[str, int], samples: int, step: Step) -> None:
    total = sum(lost.values())
    causes = ", ".join(f"{count} {cause.replace('_', ' ')}" for cause, count in lost.items())
    step.notes.append(f"Lost over {samples} samples: {causes or 'nothing'}.")
    if total > max(_MAX_LOST * samples, 1):
        step.problems.append(
            f"{host} loses data: {causes}, beside {samples} good samples. Push its plugs in, and "
            f"try other cables. {AGAIN}"
        )
