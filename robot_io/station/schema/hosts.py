"""The `hosts`, `nodes` and `host` keys of a station file. docs/deployment.md explains them."""

import ipaddress
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from robot_io.errors import suggest
from robot_io.files.validation import Section
from robot_io.files.yaml_file import Document, Key
from robot_io.hal.device import Device
from robot_io.ipc.operator import OWN_NODES
from robot_io.station.spec.hosts import Host, Hosts, gateway_node, link_node
from robot_io.station.spec.station import ConnectionPlan


def _one_computer(text: str) -> str:
    try:
        address = ipaddress.IPv4Address(text)
    except ValueError:
        raise ValueError("expected an IPv4 address, such as 192.168.1.10") from None
    if address.is_multicast or address.is_unspecified or address.is_reserved:
        raise ValueError("expected the address of one computer")
    return text


class HostEntry(Section):
    """One computer of the station."""

    address: Annotated[str, AfterValidator(_one_computer)]
    """Its IPv4 address, on the network that the hosts share."""
    port: Annotated[int, Field(ge=1024, le=65000)] = 7300
    """Its link listens on this UDP port and the next two."""
    pictures: Literal["jpeg", "lossless"] = "jpeg"
    """How it compresses the colour images that it sends. Depth is always lossless."""


class NodeEntry(Section):
    """Where one node runs."""

    host: str
    """The one of `hosts` that runs this node."""


def _or_address(value: object) -> object:
    return value if isinstance(value, dict) else {"address": value}


HostsKey = Annotated[
    dict[str, Annotated[HostEntry, BeforeValidator(_or_address)]], Field(max_length=8)
]


def place_nodes(
    hosts: Mapping[str, HostEntry],
    nodes: Mapping[str, NodeEntry],
    entries: Mapping[str, Any],
    devices: Mapping[str, Device],
    connections: Sequence[ConnectionPlan],
    document: Document,
) -> Hosts:
    def known(host: str, key: Key) -> str:
        if host not in hosts:
            advice = suggest(host, hosts) if hosts else "List the computers under `hosts`."
            raise document.error((*key, "host"), f'there is no host "{host}". {advice}')
        return host

    computers = _computers(hosts, document)
    placed = {}
    for node, entry in nodes.items():
        if node not in OWN_NODES:
            advice = (
                "Give it `host` under `devices`." if node in entries else suggest(node, OWN_NODES)
            )
            raise document.error(("nodes", node), f"there is no such node to place. {advice}")
        placed[node] = known(entry.host, ("nodes", node))
    wished = {name: known(e.host, ("devices", name)) for name, e in entries.items() if e.host}
    # There is one simulated world, and it runs where the robot would.
    world = [name for c in connections if not c.is_real for name in c.devices]
    robot = max(world, key=lambda name: devices[name].actuated, default="")
    firsts: dict[str, str] = {}
    for connection in connections:
        simulated = not connection.is_real
        for name in filter(wished.__contains__, [robot] if simulated else connection.devices):
            first = firsts.setdefault(connection.node, name)
            if placed.setdefault(connection.node, wished[name]) != wished[name]:
                problem = f"{name} shares a node with {first}, which is on {wished[first]}."
                raise document.error(("devices", name, "host"), f"{problem} Remove this.")
    placed |= {node(host): host for host in hosts for node in (link_node, gateway_node)}
    return Hosts(computers, placed)


def _computers(hosts: Mapping[str, HostEntry], document: Document) -> dict[str, Host]:
    computers: dict[str, Host] = {}
    for name, entry in hosts.items():
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,29}", name):
            problem = "a host's name has up to 30 letters, digits and underscores, a letter first."
            raise document.error(("hosts", name), problem)
        for other, host in computers.items():
            if host.address == entry.address:
                raise document.error(("hosts", name), f"{other} has this address already.")
        computers[name] = Host(entry.address, entry.port, entry.pictures == "lossless")
    return computers
