<!-- A ViperX-300 6DOF made of boxes and cylinders, with ALOHA's fingers and wrist camera. Joint
     placements, zeros, signs, ranges, efforts and link masses are the figures of Trossen Robotics'
     published description (interbotix_ros_manipulators, BSD-3-Clause).
     The gripper joint is one finger's travel, so the opening is twice that. Its effort is what
     ALOHA's servo gives at 0.54 A. -->
<mujoco model="vx300s">
  <compiler angle="radian" eulerseq="XYZ"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <quality offsamples="0" numslices="12" numstacks="6"/>
    <map znear="0.005"/>
  </visual>
  <statistic extent="1"/>

  <default>
    <joint axis="0 1 0" damping="0.2" armature="0.02" frictionloss="0.1"/>
    <geom type="box" rgba="0.22 0.22 0.25 1"/>
    <default class="finger">
      <joint type="slide" range="0 0.036" damping="5" armature="0.2"/>
      <geom friction="1.5 0.02 0.001" condim="4" solref="0.005 1" rgba="0.9 0.5 0.15 1"/>
    </default>
  </default>

  <worldbody>
    <body name="base_link">
      <geom name="base" type="cylinder" pos="0 0 0.0375" size="0.102 0.0375" mass="0.7"/>
      <geom name="electronics" pos="-0.135 0 0.027" size="0.062 0.055 0.027" mass="0.269"/>
      <body name="shoulder_link" pos="0 0 0.079">
        <joint name="waist" axis="0 0 1" range="-3.14158 3.14158" armature="0.1"/>
        <geom name="shoulder" type="cylinder" pos="0 0 0.03" size="0.062 0.031" mass="0.799"/>
        <body name="upper_arm_link" pos="0 0 0.04805">
          <joint name="shoulder" range="-1.85005 1.25664" armature="0.4"/>
          <geom name="upper_arm" pos="0 0 0.135" size="0.014 0.022 0.135" mass="0.33"/>
          <geom name="elbow" pos="0.0315 0 0.295" size="0.0415 0.052 0.026" mass="0.463"/>
          <body name="upper_forearm_link" pos="0.05955 0 0.3">
            <joint name="elbow" range="-1.76278 1.6057" armature="0.38"/>
            <geom name="upper_forearm" pos="0.105 0 0" size="0.095 0.035 0.017" mass="0.322"/>
            <body name="lower_forearm_link" pos="0.2 0 0">
              <joint name="forearm_roll" axis="1 0 0" range="-3.14158 3.14158"/>
              <geom name="lower_forearm" pos="0.055 0.0075 0" size="0.055 0.0375 0.021" mass="0.415"/>
              <body name="wrist_link" pos="0.1 0 0">
                <joint name="wrist_angle" range="-1.8675 2.23402"/>
                <geom name="wrist" pos="0.04 0 0.009" size="0.03 0.028 0.026" mass="0.115"/>
                <body name="gripper_link" pos="0.069744 0 0">
                  <joint name="wrist_rotate" axis="1 0 0" range="-3.14158 3.14158"/>
                  <geom name="gripper_servo" pos="0.018 0 0" size="0.018 0.03 0.025" mass="0.14"/>
                  <geom name="rail" pos="0.055 0 0" size="0.022 0.075 0.035" mass="0.12"/>
                  <geom name="camera" pos="0.02 0 0.07" size="0.022 0.022 0.036" mass="0.06"/>
                  <body name="left_finger_link" pos="0.0687 0 0">
                    <joint name="gripper" class="finger"/>
                    <geom name="left_finger" class="finger" pos="0.047 0.007 0" size="0.038 0.007 0.013" mass="0.035"/>
                  </body>
                  <body name="right_finger_link" pos="0.0687 0 0">
                    <joint name="gripper_mirror" class="finger" axis="0 -1 0"/>
                    <geom name="right_finger" class="finger" pos="0.047 -0.007 0" size="0.038 0.007 0.013" mass="0.035"/>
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
    <exclude body1="base_link" body2="shoulder_link"/>
    <exclude body1="left_finger_link" body2="right_finger_link"/>
  </contact>

  <equality>
    <joint joint1="gripper_mirror" joint2="gripper" solref="0.005 1"/>
  </equality>

  <actuator>
    <position joint="waist" kp="600" kv="30" forcerange="-10 10"/>
    <position joint="shoulder" kp="1500" kv="70" forcerange="-20 20"/>
    <position joint="elbow" kp="1200" kv="50" forcerange="-15 15"/>
    <position joint="forearm_roll" kp="120" kv="4" forcerange="-2 2"/>
    <position joint="wrist_angle" kp="200" kv="5" forcerange="-5 5"/>
    <position joint="wrist_rotate" kp="60" kv="2.2" forcerange="-1 1"/>
    <position joint="gripper" kp="2000" kv="50" forcerange="-27 27"/>
  </actuator>
</mujoco>
