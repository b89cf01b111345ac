<!-- A right LEAP hand made of boxes and capsules, palm up and tipped 20 degrees toward the fingers.
     Joint placements, link masses and servo gains are the figures of MuJoCo Playground's description
     (Apache-2.0, after Menagerie's, MIT). Ranges, and efforts at 550 mA, are the makers' (LEAP_Hand_API).
     Most of its joint damping is the servo's kv here, so that it is bound by the effort limit too.
     Zero is with straight fingers, at tick 2048, and angles rise with the ticks. -->
<mujoco model="leap">
  <compiler angle="radian" eulerseq="XYZ"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <quality offsamples="0" numslices="12" numstacks="6"/>
    <map znear="0.005"/>
  </visual>
  <statistic extent="1"/>

  <asset>
    <model name="finger" file="leap_finger.xml"/>
  </asset>

  <default>
    <joint axis="0 0 -1" damping="0.02" armature="0.0015" frictionloss="0.02"/>
    <position kp="3" kv="0.18" forcerange="-0.285 0.285"/>
    <geom type="box" friction="0.3" rgba="0.2 0.2 0.22 1"/>
  </default>

  <worldbody>
    <body name="palm" pos="0.124 -0.0305 -0.06045" quat="0 1 0 -0.175">
      <geom name="knuckles" pos="-0.009 -0.037 -0.011" size="0.011 0.058 0.017" mass="0.07"/>
      <geom name="palm" pos="-0.04 -0.035 -0.0115" size="0.02 0.06 0.023" mass="0.1" rgba="0.5 0.5 0.55 1"/>
      <geom name="heel" pos="-0.08 -0.06 -0.0115" size="0.02 0.033 0.023" mass="0.067" rgba="0.5 0.5 0.55 1"/>
      <frame pos="-0.007 0.023 -0.0187"><attach model="finger" body="bs" prefix="if_"/></frame>
      <frame pos="-0.0071 -0.0224 -0.0187"><attach model="finger" body="bs" prefix="mf_"/></frame>
      <frame pos="-0.00709 -0.0678 -0.0187"><attach model="finger" body="bs" prefix="rf_"/></frame>
      <body name="th_mp" pos="-0.0693 -0.0012 -0.0216" quat="1 0 1 0">
        <joint name="th_cmc" range="-0.349 2.094"/>
        <geom name="th_mp" pos="-0.0075 0 -0.011" size="0.017 0.013 0.011" mass="0.032"/>
        <body name="th_bs" pos="0 0.0143 -0.013" quat="1 1 -1 1">
          <joint name="th_axl" range="-0.47 2.443"/>
          <inertial pos="0 0 -0.007" mass="0.003" diaginertia="5e-7 5e-7 5e-7"/>
          <body name="th_px" pos="0 0.0145 -0.017" quat="1 -1 0 0">
            <joint name="th_mcp" range="-1.2 1.9"/>
            <geom name="th_px" pos="0 0.0105 -0.014" size="0.01 0.02 0.013" mass="0.038"/>
            <body name="th_ds" pos="0 0.0466 0.0002" quat="0 0 0 1">
              <joint name="th_ipl" range="-1.34 1.88"/>
              <geom name="th_ds" pos="0 -0.0085 -0.015" size="0.01 0.018 0.013" mass="0.033"/>
              <geom name="th_tip" type="capsule" fromto="0 -0.034 -0.0145 -0.001 -0.05 -0.0145" size="0.012" mass="0.016" friction="0.8" rgba="0.9 0.9 0.88 1"/>
              <site name="th_tip" pos="0 -0.06 -0.015" group="4"/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="palm" body2="if_bs"/>
    <exclude body1="palm" body2="mf_bs"/>
    <exclude body1="palm" body2="rf_bs"/>
    <exclude body1="palm" body2="th_mp"/>
    <exclude body1="th_mp" body2="th_px"/>
  </contact>

  <actuator>
    <position joint="th_cmc"/>
    <position joint="th_axl"/>
    <position joint="th_mcp"/>
    <position joint="th_ipl"/>
  </actuator>
</mujoco>
