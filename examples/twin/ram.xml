<!-- A ram on a rail, behind a cube. The cube's priority makes its own friction count. -->
<mujoco model="ram">
  <option timestep="0.002" integrator="implicitfast" cone="elliptic"/>
  <worldbody>
    <geom name="table" type="plane" size="1 1 0.1"/>
    <body name="ram" pos="-0.036 0 0.015">
      <joint name="ram" type="slide" axis="1 0 0" range="-0.1 0.5"/>
      <geom type="box" size="0.005 0.04 0.01" mass="0.05"/>
    </body>
    <body name="cube" pos="0 0 0.03">
      <freejoint/>
      <geom name="cube" type="box" size="0.03 0.03 0.03" mass="0.1" friction="0.5" priority="1"/>
    </body>
  </worldbody>
  <actuator>
    <position joint="ram" kp="200" kv="6" forcerange="-10 10"/>
  </actuator>
</mujoco>
