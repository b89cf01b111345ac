"""One source commands a device at a time."""

from robot_io.safety.admission import Drop


class Ownership:
    """Which source owns a device, and which sources it was taken from."""

    def __init__(self) -> None:
        self.owner = ""
        self._displaced: set[str] = set()

    def check(self, source: str, takeover: bool) -> None:
        """Raises Drop if this source may not command the device now."""
        if takeover or source == self.owner:
            return
        if source in self._displaced:
            raise Drop("former_owner", f"it was taken over from {source}, which must take it back")
        if self.owner:
            raise Drop("not_owner", f"{self.owner} owns it; wait, or take it over on purpose")

    def claim(self, source: str) -> str:
        """Returns the source that loses the device, if any."""
        previous = self.owner
        self.owner = source
        self._displaced.discard(source)
        if previous in ("", source):
            return ""
        self._displaced.add(previous)
        return previous

    def release(self) -> None:
        self.owner = ""

    def hand_back(self) -> None:
        """The sources that the device was taken from may command it again."""
        self._displaced.clear()
