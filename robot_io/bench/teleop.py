"""How soon a leader's sample reaches its follower's driver, with both on emulated servo buses."""

import os
import tempfile
from pathlib import Path

import numpy as np

from robot_io.api import start
from robot_io.bench.figures import Figures
from robot_io.emulation import World
from robot_io.emulation.remote import FOLDER
from robot_io.errors import StationError
from robot_io.ipc.run_folder import RunFolder
from robot_io.timing import clock
from robot_io.transport import streams
from robot_io.transport.shm.bus import SharedMemoryBus

RATE = 100
_STATION = "extends: so101\ndevices: {wrist: null, wrist_ft: null}\n"


def leader_to_follower(seconds: float) -> Figures:
    """From a sample's stamp until the driver has written its setpoint.

    The leader never stands still, so each command is matched to its sample by value. The clock is
    read here, when `sent` arrives, since that is published after the write and stamped before it.
    """
    namespace = f"bench_{os.getpid()}"
    delays = []
    with tempfile.TemporaryDirectory() as folder:
        station = Path(folder) / "station.yaml"
        station.write_text(_STATION)
        arguments = {"backend": "emulated", "teleop": True, "console": "off", "record": folder}
        with start(station, namespace=namespace, **arguments) as robot:
            arm = robot.devices["arm"]
            leader = robot.devices["leader"]
            run = RunFolder.find_one(namespace)
            hand = World(run.path / FOLDER).by_hand(leader)
            hand[:] = leader.home
            robot.sleep(1)  # the glide
            bus = SharedMemoryBus(run)
            samples = bus.subscriber(streams.measured_by(leader)[0])
            requests = bus.subscriber(streams.requested(arm))
            setpoints = bus.subscriber(streams.sent(arm), wakes=True)
            captured: dict[bytes, int] = {}
            end = clock.now() + clock.nanoseconds(seconds)
            while clock.now() < end:
                bus.wait(end)
                now = clock.now()
                written = setpoints.take()
                for sample in samples.take():
                    captured.setdefault(sample.position[: len(arm.joints)].tobytes(), sample.stamp)
                if written:
                    for request in requests.take():
                        stamp = captured.pop(request.position.tobytes(), None)
                        if stamp is not None:
                            delays.append(now - stamp)
                angle = 2 * now / clock.SECOND
                circle = np.zeros(len(leader.joints))
                circle[[0, 4]] = 0.2 * np.sin(angle), 0.2 * np.cos(angle)
                hand[:] = leader.home + circle
            bus.close()
    if len(delays) < seconds * RATE / 4:
        raise StationError("the benchmark's arm did not follow its leader.")
    return Figures(delays)
