"""Stations and helpers for the servo tests."""

import contextlib
import json

import numpy as np

from robot_io.conformance import Rig
from robot_io.hal import Setpoint
from robot_io_drivers.dynamixel.bus import DynamixelBus
from robot_io_drivers.feetech.bus import FeetechBus

TICK = 2 * np.pi / 4096


def wheels(write, driver, servos, kind="leader", extent=3.0, more="", arm="", limits="velocity: 6"):
    """Weightless wheels named a, b, ..., with `servos` as {name: options}."""
    bodies = "".join(
        f'<body pos="{index} 0 0"><joint name="{name}" range="{-extent} {extent}" armature="0.01" '
        'damping="0.02"/><geom size="0.05"/></body>'
        for index, name in enumerate(servos)
    )
    motors = "".join(
        f'<position joint="{name}" kp="20" kv="0.8" forcerange="-20 20"/>' for name in servos
    )
    write(
        "wheels.xml",
        '<mujoco><compiler angle="radian"/><option gravity="0 0 0"/>'
        f"<worldbody>{bodies}</worldbody><actuator>{motors}</actuator></mujoco>",
    )
    hardware = f"hardware: {{driver: {driver}, servos: {json.dumps(servos)}, {more}}}"
    on_arm = hardware if kind == "arm" else ""
    devices = f"arm: {{kind: arm, limits: {{{limits}}}, {arm} {on_arm}}}"
    if kind == "leader":
        devices += f", leader: {{kind: leader, drives: arm, {hardware}}}"
    return write("wheels.yaml", f"model: wheels.xml\ndevices: {{{devices}}}")


def port_of(rig):
    return rig.emulators.folder / f"{rig.driver.connection.devices[0].name}.tty"


@contextlib.contextmanager
def raw_bus(rig: Rig, baud=1_000_000):
    """Takes the port from the driver, which is left closed."""
    kind = DynamixelBus if isinstance(rig.driver.bus, DynamixelBus) else FeetechBus
    rig.disconnect()
    with contextlib.closing(kind(port_of(rig), baud)) as bus:
        yield bus


def snapshot(bus, servo):
    return next(filter(None, (bus.read_snapshot(servo) for _ in range(20))))


def once_rebooted(bus, servo):
    """Waits for a power cycle to switch the servo's torque off. Returns its snapshot."""
    while True:
        latest = snapshot(bus, servo)
        if not latest.powered:
            return latest


def at(*position):
    return Setpoint(mode="position", position=np.array(position, float))


def hold(rig, position):
    """Each servo steers for the very tick, but an XL330's friction stops it 0.023 rad short."""
    position = np.array(position, float)
    rig.setpoint = Setpoint(mode="position", position=position, velocity=0 * position)
    truth = rig.world.joints(rig.device.joints)

    def has_arrived():
        is_off = np.abs(truth.goal - position) > TICK  # never so in velocity or current mode
        return not is_off.any() and np.abs(truth.position - position).max() < 0.03

    rig.until(has_arrived, f"arrival at {position}")


def pose(rig, position):
    rig.world.by_hand(rig.device)[:] = position
    rig.fresh()
    return rig.fresh().position


def push(rig, joint, distance):
    """Blocks a joint, and sends it on by `distance`. Returns the effort that it settles at."""
    rig.block(joint)
    truth = rig.world.joints([joint])
    goal = rig.fresh().position.copy()
    goal[rig.device.joints.index(joint)] += distance
    rig.setpoint = at(*goal)
    efforts = []
    rig.until(
        lambda: (
            efforts.append(truth.effort[0])
            or (len(efforts) > 10 and efforts[-1] and np.ptp(efforts[-10:]) < 0.002)
        ),
        "a steady effort",
    )
    return efforts[-1]
