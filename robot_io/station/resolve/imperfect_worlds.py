"""Which imperfections reach a station's world."""

from collections.abc import Sequence

from robot_io.hal.imperfections import Imperfections
from robot_io.station.spec.station import ConnectionPlan


def within_reach(
    imperfections: Imperfections, connections: Sequence[ConnectionPlan]
) -> tuple[Imperfections, list[str]]:
    """Leaves out those of real devices. Also returns a note, if an emulated world lacks any."""
    emulated = any(connection.emulated for connection in connections)
    unreal = {name for c in connections if not c.is_real for name in c.devices}
    meant = {
        name: variation
        for name, variation in imperfections.items()
        if (name.split(".")[1] in unreal if name.startswith("devices.") else unreal)
    }
    kept = {name: v for name, v in meant.items() if v.emulated or not emulated}
    lost = dict.fromkeys(".".join(name.split(".")[:3]) for name in meant if name not in kept)
    if not lost:
        return kept, []
    return kept, [f"These imperfections do not reach an emulated world: {', '.join(lost)}."]
