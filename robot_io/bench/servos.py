"""Six servos at 1 Mbaud, behind their emulator: our driver against the maker's bare SDK."""

import contextlib
from collections.abc import Callable, Iterator

from robot_io.bench.figures import CpuMeter, Figures
from robot_io.conformance.rig import Rig
from robot_io.errors import DeviceError
from robot_io.timing import clock

_STATIONS = {"dynamixel": "koch", "feetech": "so101"}
_PERIOD = 0.01


def read_times(driver: str, seconds: float) -> list[Figures]:
    """Ours and the SDK's, turn about on one bus, so that both meet the same computer."""
    with _readers(driver) as (_, reads):
        times: list[int] = []
        for read in reads * round(seconds / _PERIOD):
            began = clock.now()
            with contextlib.suppress(DeviceError):
                read()
            times.append(clock.now() - began)
            clock.sleep(_PERIOD - times[-1] / clock.SECOND)
    return [Figures(times[turn::2]) for turn in (0, 1)]


def silence_cpu(bare: bool, seconds: float) -> Figures:
    with _readers("dynamixel") as (rig, (read_ours, read_bare)):
        read = read_bare if bare else read_ours
        rig.inject("silent_servo", 4)
        began = clock.now()
        meter = CpuMeter()
        while clock.now() - began < clock.nanoseconds(seconds):
            tick = clock.now()
            with contextlib.suppress(DeviceError):
                read()
            clock.sleep(_PERIOD - (clock.now() - tick) / clock.SECOND)
        cpu = meter.read()
    return Figures([cpu * clock.SECOND], cpu)


@contextlib.contextmanager
def _readers(driver: str) -> Iterator[tuple[Rig, list[Callable[[], object]]]]:
    """Both read the same registers. Ours goes on to checked samples for the arm and gripper."""
    with Rig(_STATIONS[driver], "arm") as rig:
        path = str(rig.emulators.folder / "arm.tty")
        if driver == "dynamixel":
            import dynamixel_sdk as sdk

            port = sdk.PortHandler(path)
            fields = [(126, 2), (128, 4), (132, 4)]
            group = sdk.GroupSyncRead(port, sdk.PacketHandler(2.0), 126, 10)
            transfer = group.fastSyncRead
        else:
            from robot_io_drivers.feetech.bus import load_sdk

            port = load_sdk().PortHandler(path)
            fields = [(56, 2), (58, 2)]
            group = load_sdk().GroupSyncRead(load_sdk().sms_sts(port), 56, 4)
            transfer = group.txRxPacket
        for servo in range(1, 7):
            group.addParam(servo)

        def read() -> object:
            now = clock.now()
            ours = rig.driver
            return [ours.read(device, now) for device in ours.connection.devices]

        def read_bare() -> object:
            return transfer() or [group.getData(s, *field) for s in range(1, 7) for field in fields]

        port.openPort()
        with contextlib.closing(port.ser):
            yield rig, [read, read_bare]
