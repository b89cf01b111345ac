<mujoco>
  <worldbody>
    <body name="link">
      <joint name="pan" range="-90 90" armature="0.01" damping="0.05"/>
      <geom type="box" size="0.1 0.02 0.02"/>
    </body>
  </worldbody>
  <actuator><position joint="pan" kp="8" kv="0.3" forcerange="-3 3"/></actuator>
</mujoco>
