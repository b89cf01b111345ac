<!-- The driven joints of an Inspire hand, and of a Robotiq 2F-85. All are open at zero. -->
<mujoco>
  <compiler angle="radian"/>
  <option integrator="implicitfast"/>
  <default>
    <joint damping="0.02" armature="0.0005"/>
    <geom type="sphere" size="0.01" mass="0.02" contype="0" conaffinity="0"/>
    <position kp="10" kv="0.12" forcerange="-2 2"/>
  </default>
  <worldbody>
    <body name="thumb_proximal_yaw" pos="0 0 0"><joint name="thumb_proximal_yaw" range="0 1.3"/><geom/></body>
    <body name="thumb_proximal_pitch" pos="0 0.03 0"><joint name="thumb_proximal_pitch" range="0 0.6"/><geom/></body>
    <body name="index" pos="0 0.06 0"><joint name="index" range="0 1.47"/><geom/></body>
    <body name="middle" pos="0 0.09 0"><joint name="middle" range="0 1.4"/><geom/></body>
    <body name="ring" pos="0 0.12 0"><joint name="ring" range="0 1.5"/><geom/></body>
    <body name="pinky" pos="0 0.15 0"><joint name="pinky" range="0 1.45"/><geom/></body>
    <body name="knuckle" pos="0.2 0 0"><joint name="knuckle" range="0 0.8"/><geom/></body>
  </worldbody>
  <actuator>
    <position joint="thumb_proximal_yaw"/>
    <position joint="thumb_proximal_pitch"/>
    <position joint="index"/>
    <position joint="middle"/>
    <position joint="ring"/>
    <position joint="pinky"/>
    <position joint="knuckle"/>
  </actuator>
</mujoco>
