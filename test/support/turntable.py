"""A station of one joint, and ways to look at the policy that runs on it."""

import numpy as np
from world import components, listen

import robot_io
from robot_io.transport import streams

MODEL = """
<mujoco>
  <option integrator="implicitfast" gravity="0 0 0"/>
  <visual><headlight ambient="1 1 1" diffuse="0 0 0" specular="0 0 0"/></visual>
  <worldbody>
    <body name="table" pos="0 0 -1">
      <joint name="turn" range="-170 170" armature="0.01"/><geom size="0.02" mass="0.1"/>
      <site name="rim" pos="0.3 0 0"/>
    </body>
    <body name="ball" mocap="true" pos="1 0 0"><geom size="0.08" rgba="1 0 0 1"/></body>
  </worldbody>
  <actuator><position joint="turn" kp="400" kv="4" forcerange="-50 50"/></actuator>
</mujoco>"""
ANGLE = {"term": "joint_position", "device": "arm"}
TIME = {"term": "time"}


def run(station, policy, **arguments):
    return robot_io.start(station, policy=policy, clock="lockstep", **arguments)


def seen(robot, name="obs"):
    """What the model was last given."""
    return components(robot)["policy_runner"].policy.observation[name]


def requests(robot, device="arm"):
    return listen(robot, streams.requested(robot.devices[device]))


def series(subscriber, field="position"):
    """The times in seconds, and the first joint's values."""
    samples = subscriber.take()
    return np.array([(s.stamp / 1e9, getattr(s, field)[0]) for s in samples]).T
