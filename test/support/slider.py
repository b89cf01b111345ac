"""A carriage on a rail beside a loose puck, and a policy that sends it to 0.3."""

from policies import save_constant

MODEL = """
<mujoco><option timestep="0.002" integrator="implicitfast"/><worldbody>
  <light pos="0 0 2" diffuse="0.6 0.6 0.6"/>
  <geom name="floor" type="plane" size="3 3 0.1"/>
  <body name="carriage" pos="0 0 0.5">
    <joint name="x" type="slide" axis="1 0 0" range="-1 1" damping="1" armature="0.1"/>
    <geom size="0.05" mass="1" rgba="0.2 0.4 0.6 1"/>
  </body>
  <body name="puck" pos="0 1 0.05"><freejoint/><geom name="puck" type="box" size="0.05 0.05 0.05" mass="1"/></body>
</worldbody>
<actuator><position joint="x" kp="400" kv="40" forcerange="-50 50"/></actuator></mujoco>
"""  # noqa: E501
STATION = """
model: slider.xml
devices:
  rail:
    kind: {kind}
    limits: {limits}
    {hardware}
  imu: {{kind: imu, mount: {{link: carriage}}, optional: true}}
  puck: {{kind: pose, mount: {{link: puck}}, optional: true}}
  {device}
{more}
"""
MANIFEST = """
model: go.onnx
rate: 50
inputs: {obs: [{term: joint_position, device: rail}, {term: command, default: [1.5, -1, 0.1]}]}
outputs: {action: {device: rail}}
"""


def station(write, more="", kind="hand", device="", limits=""):
    write("slider.xml", MODEL)
    limits = limits or ("{velocity: 1, tracking_error: off}" if kind == "arm" else "{}")
    hardware = "hardware: {driver: scripted}" * (kind == "arm")
    text = STATION.format(kind=kind, more=more, device=device, limits=limits, hardware=hardware)
    return write("slider.yaml", text)


def policy(write, target=0.3):
    path = write("go.yaml", MANIFEST)
    save_constant(path.with_suffix(".onnx"), [[target]], {"obs": 4})
    return path
