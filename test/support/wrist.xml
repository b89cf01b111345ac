<!-- A wrist that turns a 1 kg tool, whose centre of mass is 5 cm out along the flange's z. -->
<mujoco>
  <compiler angle="radian"/>
  <option integrator="implicitfast"/>
  <default>
    <joint range="-3.3 3.3" damping="1" armature="0.01"/>
    <geom type="sphere" size="0.01" contype="0" conaffinity="0"/>
    <position kp="300" kv="5" forcerange="-50 50"/>
  </default>
  <worldbody>
    <body name="forearm" pos="0 0 1" euler="3.14159265 0 0">
      <joint name="pitch" axis="0 1 0"/>
      <geom mass="0.2"/>
      <body name="wrist" pos="0 0 0.1">
        <joint name="yaw" axis="1 0 0"/>
        <geom mass="0.2"/>
        <body name="flange" pos="0 0 0.1">
          <geom pos="0 0 0.05" mass="1"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="pitch"/><position joint="yaw"/></actuator>
</mujoco>
