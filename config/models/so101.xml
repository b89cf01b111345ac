<!-- An SO-101 made of boxes and capsules. Joint placements, ranges and link masses are the figures
     of The Robot Studio's published description (SO-ARM100, Apache-2.0), zero at mid-range. -->
<mujoco model="so101">
  <compiler angle="radian" eulerseq="XYZ"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <quality offsamples="0" numslices="12" numstacks="6"/>
    <map znear="0.005"/>
  </visual>
  <statistic extent="1"/>

  <default>
    <joint damping="0.6" armature="0.028" frictionloss="0.05"/>
    <position kp="120" kv="3" forcerange="-2.9 2.9"/>
    <geom type="box" rgba="0.95 0.75 0.15 1"/>
    <default class="servo"><geom rgba="0.12 0.12 0.14 1"/></default>
    <default class="finger"><geom friction="1.5 0.02 0.001" condim="4" solref="0.005 1"/></default>
  </default>

  <worldbody>
    <body name="base_link">
      <geom name="base" pos="0.015 0 0.028" size="0.042 0.04 0.028" mass="0.147"/>
      <body name="shoulder_link" pos="0.0388353 0 0.0624" euler="0 3.14159265 0">
        <joint name="shoulder_pan" range="-1.91986 1.91986"/>
        <geom name="shoulder" class="servo" pos="-0.028 0 -0.021" size="0.018 0.022 0.021" mass="0.1"/>
        <body name="upper_arm_link" pos="-0.0303992 -0.0182778 -0.0542" euler="-1.5708 -1.5708 0">
          <joint name="shoulder_lift" range="-1.74533 1.74533"/>
          <geom name="upper_arm" pos="-0.053 0 0.0183" size="0.062 0.011 0.026" mass="0.048"/>
          <geom name="elbow" class="servo" pos="-0.11257 -0.016 0.0183" size="0.012 0.023 0.018" mass="0.055"/>
          <body name="lower_arm_link" pos="-0.11257 -0.028 0" euler="0 0 1.5708">
            <joint name="elbow_flex" range="-1.69 1.69"/>
            <geom name="lower_arm" pos="-0.05 0 0.0183" size="0.05 0.011 0.026" mass="0.049"/>
            <geom name="forearm" class="servo" pos="-0.122 0.0052 0.0183" size="0.023 0.012 0.018" mass="0.055"/>
            <body name="wrist_link" pos="-0.1349 0.0052 0" euler="0 0 -1.5708">
              <joint name="wrist_flex" range="-1.65806 1.65806"/>
              <geom name="wrist" pos="0 -0.032 0.0181" size="0.013 0.028 0.026" mass="0.079"/>
              <body name="gripper_link" pos="0 -0.0611 0.0181" euler="1.5708 0.0486795 3.14159">
                <joint name="wrist_roll" range="-2.74385 2.84121"/>
                <geom name="palm" class="servo" pos="0.002 0 -0.02" size="0.026 0.018 0.016" mass="0.072"/>
                <geom name="fixed_finger" class="finger" pos="-0.0139 0 -0.07" size="0.006 0.009 0.034" mass="0.015"/>
                <body name="gripper_frame_link" pos="-0.0079 -0.000218121 -0.0981274" euler="0 3.14159 0"/>
                <body name="moving_jaw_so101_v1_link" pos="0.0202 0.0188 -0.0234" euler="1.5708 0 0">
                  <joint name="gripper" range="-0.174533 1.74533"/>
                  <geom name="moving_finger" class="finger" pos="-0.0073 -0.046 0.0188" size="0.005 0.035 0.009" mass="0.012"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="base_link" body2="shoulder_link"/>
  </contact>

  <actuator>
    <position joint="shoulder_pan"/>
    <position joint="shoulder_lift"/>
    <position joint="elbow_flex"/>
    <position joint="wrist_flex"/>
    <position joint="wrist_roll"/>
    <position joint="gripper" kp="10" kv="0.2" forcerange="-1 1"/>
  </actuator>
</mujoco>
