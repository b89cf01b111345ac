<!-- An I2RT YAM with its linear gripper, made of boxes and cylinders. Joint placements, ranges,
     link masses and centres of mass are the figures of I2RT's published description (i2rt, MIT),
     and efforts are the limits of its Damiao motors. Gravity is not compensated: the driver does
     that on the host. The servos here are far stiffer than the real ones, so that the simulated arm
     does not sag without it. The gripper joint is one finger's travel, so the opening is twice
     that. The shapes contain the maker's meshes. -->
<mujoco model="yam">
  <compiler angle="radian" eulerseq="XYZ"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <quality offsamples="0" numslices="12" numstacks="6"/>
    <map znear="0.005"/>
  </visual>
  <statistic extent="1"/>

  <default>
    <joint damping="0.05" armature="0.005" frictionloss="0.05"/>
    <geom type="capsule" rgba="0.88 0.88 0.88 1"/>
    <default class="dark"><geom rgba="0.2 0.2 0.22 1"/></default>
    <default class="finger">
      <joint type="slide" axis="0 1 0" range="0 0.0475" damping="5" armature="0.2" frictionloss="0.1"/>
      <geom type="box" friction="1.5 0.02 0.001" condim="4" solref="0.005 1" rgba="0.35 0.35 0.38 1"/>
    </default>
  </default>

  <worldbody>
    <body name="base_link">
      <inertial pos="0 0 0.0312196796" mass="0.874" diaginertia="0.00126624832 0.000681248322 0.00120968633"/>
      <geom name="foot" class="dark" type="box" pos="0 0 0.005" size="0.0353 0.1003 0.0053"/>
      <geom name="base" class="dark" type="cylinder" fromto="0 0 0.0098 0 0 0.0733" size="0.0353"/>
      <body name="link1" pos="0 0 0.068">
        <joint name="joint1" armature="0.032" range="-2.61799 3.14159"/>
        <inertial pos="0.0073 0.0017 0.0234" mass="0.101" diaginertia="1.3e-4 4.8e-5 1.1e-4"/>
        <geom name="link1" class="dark" type="box" pos="0.0092 0.003 0.0315" size="0.0285 0.0442 0.0317"/>
        <body name="link2" pos="0.02 0 0.0455">
          <joint name="joint2" axis="0 1 0" armature="0.032" range="0 3.66519"/>
          <inertial pos="-0.1292 0.0008 0.0001" mass="1.469" diaginertia="8e-4 0.0146 0.0147"/>
          <geom name="shoulder" type="cylinder" fromto="-0.0092 -0.033 0.0004 -0.0092 0.0339 0.0004" size="0.0405"/>
          <geom name="elbow_hub" type="cylinder" fromto="-0.2548 -0.033 0.0003 -0.2548 0.0341 0.0003" size="0.0405"/>
          <geom name="link2" type="box" pos="-0.1319 0.0015 0.0003" size="0.0934 0.0326 0.0275"/>
          <body name="link3" pos="-0.264 0 0">
            <joint name="joint3" axis="0 -1 0" armature="0.032" range="0 3.14159"/>
            <inertial pos="0.1351 -0.0008 0.0556" mass="0.983" diaginertia="9.4e-4 0.0076 0.0076"/>
            <geom name="elbow" class="dark" type="box" pos="0.0145 0 0.0315" euler="0 0.43 0" size="0.0318 0.0452 0.0664"/>
            <geom name="wrist_hub" type="cylinder" fromto="0.2381 -0.033 0.06 0.2381 0.0331 0.06" size="0.0356"/>
            <geom name="link3" type="box" pos="0.1329 -0.0005 0.06" size="0.0832 0.0337 0.0288"/>
            <body name="link4" pos="0.245 0 0.06">
              <joint name="joint4" axis="0 -1 0" range="-1.69297 1.5708"/>
              <inertial pos="0.0576 0.0012 0.0551" mass="0.462" diaginertia="6e-4 7.6e-4 4.7e-4"/>
              <geom name="link4_fork" class="dark" type="box" pos="0.0103 0.0039 0.0033" size="0.028 0.0433 0.0211"/>
              <geom name="link4" class="dark" type="box" pos="0.0667 0 0.0609" size="0.036 0.0286 0.0376"/>
              <body name="link5" pos="0.074 0 0.0405">
                <joint name="joint5" axis="0 0 -1" range="-1.5708 1.5708"/>
                <inertial pos="0.0008 0 -0.0376" mass="0.403" diaginertia="1.8e-4 2.2e-4 1.8e-4"/>
                <geom name="link5" type="cylinder" fromto="-0.0232 0 -0.0405 0.0358 0 -0.0405" size="0.0288"/>
                <geom name="link5_bracket" type="box" pos="-0.0073 -0.0002 -0.0293" size="0.0265 0.0196 0.0295"/>
                <body name="link6" pos="0.0356 0 -0.0405">
                  <joint name="joint6" axis="1 0 0" range="-2.0944 2.0944"/>
                  <inertial pos="0.0293 -0.0002 0" mass="0.553" diaginertia="3.2e-4 3.7e-4 4.1e-4"/>
                  <geom name="palm" class="dark" type="cylinder" fromto="-0.0107 0 0 0.042 0 0" size="0.0288"/>
                  <geom name="rail" class="dark" type="box" pos="0.0599 0 0" size="0.0152 0.071 0.0343"/>
                  <body name="left_finger">
                    <joint name="gripper" class="finger"/>
                    <inertial pos="0.1 0.008 0" mass="0.07" diaginertia="7.46666667e-6 5.68607667e-5 5.23807667e-5"/>
                    <geom name="left_finger" class="finger" pos="0.1309 0.0047 0" size="0.016 0.0048 0.0194"/>
                    <geom name="left_finger_root" class="finger" pos="0.0948 0.0124 0" size="0.021 0.0114 0.0341"/>
                  </body>
                  <body name="right_finger">
                    <joint name="gripper_mirror" class="finger" axis="0 -1 0"/>
                    <inertial pos="0.1 -0.008 0" mass="0.07" diaginertia="7.46666667e-6 5.68607667e-5 5.23807667e-5"/>
                    <geom name="right_finger" class="finger" pos="0.1309 -0.0047 0" size="0.016 0.0048 0.0194"/>
                    <geom name="right_finger_root" class="finger" pos="0.0948 -0.0124 0" size="0.021 0.0114 0.0341"/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="base_link" body2="link1"/>
    <exclude body1="link3" body2="link5"/>
    <exclude body1="link4" body2="link6"/>
    <exclude body1="base_link" body2="link2"/>
    <exclude body1="left_finger" body2="right_finger"/>
  </contact>

  <equality>
    <joint joint1="gripper_mirror" joint2="gripper" solref="0.005 1"/>
  </equality>

  <actuator>
    <position joint="joint1" kp="1200" kv="50" forcerange="-28 28"/>
    <position joint="joint2" kp="2500" kv="90" forcerange="-28 28"/>
    <position joint="joint3" kp="2500" kv="70" forcerange="-28 28"/>
    <position joint="joint4" kp="400" kv="7" forcerange="-10 10"/>
    <position joint="joint5" kp="200" kv="3" forcerange="-10 10"/>
    <position joint="joint6" kp="80" kv="1.4" forcerange="-10 10"/>
    <position joint="gripper" kp="2000" kv="50" forcerange="-50 50"/>
  </actuator>
</mujoco>
