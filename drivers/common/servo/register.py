"""The fields of a servo's control table."""

from typing import NamedTuple

TURN = 4096


class Register(NamedTuple):
    """A field's address, its width, and how it holds a sign."""

    address: int
    size: int = 1
    signed: bool = False
    """Two's complement."""
    sign_bit: int = 0
    """If not zero, the field is a magnitude, with its sign in this bit."""

    def decode(self, data: bytes | bytearray, start: int = 0) -> int:
        """Reads it from a copy of the table that begins at the address `start`."""
        at = self.address - start
        value = int.from_bytes(data[at : at + self.size], "little", signed=self.signed)
        if self.sign_bit and value >> self.sign_bit & 1:
            return -(value & (1 << self.sign_bit) - 1)
        return value

    def encode(self, value: int) -> bytes:
        if self.sign_bit:
            if abs(value) >> self.sign_bit:
                raise OverflowError(f"{value} does not fit in {self.sign_bit} bits and a sign")
            if value < 0:
                value = -value | 1 << self.sign_bit
        return value.to_bytes(self.size, "little", signed=self.signed)

    def store(self, table: bytearray, value: int) -> None:
        table[self.address : self.address + self.size] = self.encode(value)


def shortest(ticks: int) -> int:
    """The same angle, within half a turn of zero."""
    return (ticks + TURN // 2) % TURN - TURN // 2
