"""The computers of a station, and which node runs on which."""

from msgspec import Struct


class Host(Struct, frozen=True):
    """One computer, and how its link sends."""

    address: str
    port: int
    lossless: bool
    """Whether the images that it sends are."""


class Hosts(Struct, frozen=True):
    """The station's computers, and the node that each runs."""

    computers: dict[str, Host] = {}
    placed: dict[str, str] = {}
    """The nodes that the station file places. The others run on the first computer."""

    def of(self, node: str) -> str:
        return self.placed.get(node) or next(iter(self.computers), "")


def link_node(host: str) -> str:
    return f"{host}_link"


def gateway_node(host: str) -> str:
    return f"{host}_gateway"
