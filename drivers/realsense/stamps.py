"""When a frame was half exposed, on the host's monotonic clock."""

from robot_io.hal import DeviceClock, clock

_WRAP = 2**32  # microseconds: 71.6 minutes
_LONGEST_DELAY = clock.SECOND // 2


class Stamps:
    """Combines the SDK's timestamp with the camera's own clock and exposure time."""

    def __init__(self) -> None:
        self._device_clock = DeviceClock(1e6, _WRAP)

    def stamp(
        self, domain: str, timestamp: float, sent: int | None, exposed: int | None, arrival: int
    ) -> int:
        """`timestamp` is the SDK's, in ms. `sent` and `exposed` are the camera's, in µs."""
        ticks = timestamp * 1000 if domain == "hardware_clock" else sent
        stamp = arrival if ticks is None else self._device_clock.stamp(ticks % _WRAP, arrival)
        if domain == "global_time" or ticks is None:
            # The SDK's own mapping leaves out the time on the cable, but is to the wall clock.
            mapped = round(timestamp * 1e6) - clock.wall_offset()
            if 0 <= stamp - mapped < _LONGEST_DELAY or stamp < mapped <= arrival:
                stamp = mapped
        if sent is not None and exposed is not None:
            lead = (sent - exposed) % _WRAP * 1000
            if lead < _LONGEST_DELAY:
                stamp -= lead
        return stamp
