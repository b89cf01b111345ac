"""Wire emulators: what one is built from, and how to inject faults or move one. Public."""

from robot_io.emulation.emulator import Emulator, Faults
from robot_io.emulation.remote import block, inject, move
from robot_io.emulation.serial_line import SerialEmulator
from robot_io.emulation.world import Joints, World

__all__ = ["Emulator", "Faults", "Joints", "SerialEmulator", "World", "block", "inject", "move"]
