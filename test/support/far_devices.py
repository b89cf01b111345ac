"""Offers an emulated force sensor and G1 on this computer's cable, as the real ones would be.

python far_devices.py STATION
"""

import select
import socket
import sys
import threading

from robot_io.conformance import Rig
from robot_io.timing import clock
from robot_io_drivers.unitree import dds
from robot_io_drivers.unitree.link import Link


def relay_pages(options):
    with socket.create_server(("", 80)) as server:
        while True:
            with (
                server.accept()[0] as visitor,
                socket.create_connection((options.host, options.http_port)) as sensor,
            ):
                sensor.sendall(visitor.recv(4096))
                visitor.sendall(sensor.makefile("rb").read())


def relay_records(options):
    outer, inner = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
    outer.bind(("", 49152))
    inner.connect((options.host, options.udp_port))
    reader = None
    while True:
        if outer in select.select([outer, inner], [], [])[0]:
            request, reader = outer.recvfrom(2048)
            inner.send(request)
        else:
            outer.sendto(inner.recv(2048), reader)


def relay_states(options):
    inner = Link("lo", options.domain, dds.TYPES)
    outer = Link("cable", 0, dds.TYPES)
    outer.advertise(dds.STATES)
    while True:
        if state := inner.take(dds.STATES):
            outer.send(dds.STATES, state)
        clock.sleep(0.002)


with Rig(sys.argv[1], "ft") as sensor, Rig(sys.argv[1], "legs") as robot:
    for rig, relays in ((sensor, (relay_pages, relay_records)), (robot, (relay_states,))):
        options = rig.driver.connection.options[rig.device.name]
        rig.disconnect()
        for relay in relays:
            threading.Thread(target=relay, args=(options,), daemon=True).start()
    print("offered", flush=True)
    sys.stdin.read()
