import pytest

pytest.importorskip("jax", reason="needs the extra `train`")

from robot_io.learning.problem import Problem
from robot_io.sim2real.evaluation.task import Task

GANTRY = """
<mujoco><option timestep="0.005" integrator="implicitfast"/><worldbody>
  <body name="carriage" pos="0 0 0.5">
    <joint name="x" type="slide" axis="1 0 0" range="-1 1" damping="1" armature="0.1"/>
    <geom size="0.05" mass="1"/>
  </body>
  <body name="goal" mocap="true" pos="0 0 0.5"/>
  <body name="post" pos="0 1 0.5"/>
</worldbody>
<actuator><position joint="x" kp="400" kv="40" forcerange="-50 50"/></actuator></mujoco>
"""
STATION = "model: gantry.xml\ndevices: {rail: {kind: hand, rate: 20}}\n"
TASK = """
name: Go to <the> goal
station: gantry.yaml
time_limit: 2
start: {bodies: {goal: {x: [-0.08, 0.08]}}}
success: {check: distance, of: carriage, to: goal, below: 0.01}
hold: 0.3
"""


@pytest.fixture
def gantry(write):
    """Writes a task for one sliding joint, which is cheap to learn, and returns its path."""

    def gantry(task=TASK, station=""):
        write("gantry.xml", GANTRY)
        write("gantry.yaml", STATION + station)
        return write("task.yaml", task)

    return gantry


@pytest.fixture
def problem_of():
    def problem_of(name, station=None):
        task = Task(str(name))
        return Problem(task, task.named("station", station and str(station)), 10)

    return problem_of
