<!-- The index, middle or ring finger of leap.xml, which credits the figures. -->
<mujoco model="leap_finger">
  <compiler angle="radian"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>

  <default>
    <joint axis="0 0 -1" damping="0.02" armature="0.0015" frictionloss="0.02"/>
    <position kp="3" kv="0.18" forcerange="-0.285 0.285"/>
    <geom type="box" friction="0.3" rgba="0.2 0.2 0.22 1"/>
  </default>

  <worldbody>
    <body name="bs" quat="1 1 1 -1">
      <joint name="mcp" range="-0.314 2.23"/>
      <geom name="bs" pos="-0.008 0.02 0.0147" size="0.018 0.004 0.017" mass="0.044"/>
      <body name="px" pos="-0.0122 0.0381 0.0145" quat="1 -1 -1 1">
        <joint name="rot" range="-1.047 1.047"/>
        <geom name="px" pos="0.0075 0 -0.011" size="0.017 0.013 0.011" mass="0.032"/>
        <body name="md" pos="0.015 0.0143 -0.013" quat="1 1 -1 1">
          <joint name="pip" range="-0.506 1.885"/>
          <geom name="md" pos="0.0075 -0.0315 0.015" size="0.017 0.0145 0.013" mass="0.037"/>
          <body name="ds" pos="0 -0.0361 0.0002">
            <joint name="dip" range="-0.366 2.042"/>
            <geom name="tip" type="capsule" fromto="0 -0.022 0.0145 -0.001 -0.038 0.0145" size="0.012" mass="0.016" friction="0.8" rgba="0.9 0.9 0.88 1"/>
            <site name="tip" pos="0 -0.05 0.015" group="4"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position joint="rot"/>
    <position joint="mcp"/>
    <position joint="pip"/>
    <position joint="dip"/>
  </actuator>
</mujoco>
