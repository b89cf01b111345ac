"""Looks behind a lockstep robot: at its simulated world, and at what reaches its drivers."""

import numpy as np

from robot_io.transport import streams


def components(robot):
    return robot._session.run.components


def world(robot):
    """The simulator's model and data."""
    driver = components(robot)["sim"]._driver
    return driver.model, driver.data


def listen(robot, stream):
    return robot._session.bus.subscriber(stream, depth=1_000_000)


def sent(robot, device):
    return listen(robot, streams.sent(robot.devices[device]))


def publisher(robot, stream):
    return robot._session.bus.publisher(stream)


def positions(subscriber):
    return np.array([command.position for command in subscriber.take()])


def contacts(robot):
    """The pairs of geoms that touch, by name."""
    model, data = world(robot)
    touching = (contact for contact in data.contact if contact.dist <= 0)
    return {tuple(sorted(model.geom(geom).name for geom in c.geom)) for c in touching}


def assert_within_limits(track, device, start=None):
    """By finite differences, which know nothing of how the positions were made."""
    limits = device.limits
    assert np.isfinite(track).all()
    assert (track >= np.minimum(limits.lower, track[0] if start is None else start)).all()
    assert (track <= np.maximum(limits.upper, track[0] if start is None else start)).all()
    for order, name in enumerate(("velocity", "acceleration", "jerk"), 1):
        rates = np.abs(np.diff(track, order, axis=0)) * device.rate**order
        assert (rates <= np.array(getattr(limits, name)) * (1 + 1e-4)).all(), name
