<!-- A ball that bounces, and that rolling friction brings to rest. -->
<mujoco model="ball">
  <option timestep="0.002" integrator="implicitfast" cone="elliptic"/>
  <worldbody>
    <geom name="floor" type="plane" size="3 3 0.1"/>
    <body name="ball" pos="0 0 0.3">
      <freejoint/>
      <geom name="ball" size="0.03" mass="0.05" priority="1" condim="6" friction="0.6 0.01 0.01" solref="0.02 0.4"/>
    </body>
  </worldbody>
</mujoco>
