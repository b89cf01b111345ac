<!-- A ViperX-300 6DOF made of boxes and cylinders, with ALOHA's fingers and wrist camera. Joint
     placements, zeros, signs, ranges, efforts and link masses are the figures of Trossen Robotics'
     published description (interbotix_ros_manipulators, BSD-3-Clause). The gripper joint is one
     finger's travel, so the opening is twice that. Its effort is what ALOHA's servo gives at 0.54
     A. The shapes contain the maker's meshes. -->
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
      <inertial pos="-0.0374767802 0 0.0345851393" mass="0.969" fullinertia="0.00250685789 0.00612185062 0.00779887606 0 -0.000275454334 0"/>
      <geom name="plate" type="cylinder" fromto="0 0 -0.0002 0 0 0.0092" size="0.1107"/>
      <geom name="base" type="cylinder" fromto="0 0 0.0102 0 0 0.0789" size="0.0684"/>
      <geom name="electronics" pos="-0.1362 0 0.027" size="0.0615 0.0553 0.0273"/>
      <body name="shoulder_link" pos="0 0 0.079">
        <joint name="waist" axis="0 0 1" range="-3.14158 3.14158" armature="0.1"/>
        <inertial pos="0 0 0.03" mass="0.799" diaginertia="0.00102378533 0.00102378533 0.001535678"/>
        <geom name="turntable" type="cylinder" fromto="0.0006 0 -0.0032 0.0006 0 0.0036" size="0.0618"/>
        <geom name="shoulder" pos="0.0006 0 0.0322" size="0.017 0.0522 0.0295"/>
        <body name="upper_arm_link" pos="0 0 0.04805">
          <joint name="shoulder" range="-1.85005 1.25664" armature="0.4"/>
          <inertial pos="0.0183915511 0 0.228417402" mass="0.793" fullinertia="0.00751207551 0.00752005893 0.00094909809 0 -0.000971073897 0"/>
          <geom name="shoulder_fork" pos="0 0 0.0301" size="0.016 0.0509 0.0342"/>
          <geom name="elbow" pos="0.0315 0 0.2905" size="0.0421 0.0522 0.0307"/>
          <geom name="upper_arm" pos="0 0 0.164" size="0.0103 0.0203 0.0964"/>
          <body name="upper_forearm_link" pos="0.05955 0 0.3">
            <joint name="elbow" range="-1.76278 1.6057" armature="0.38"/>
            <inertial pos="0.105 0 0" mass="0.322" diaginertia="0.000162502667 0.000999702667 0.00110016667"/>
            <geom name="elbow_fork" pos="0.0295 0 0" size="0.0337 0.0509 0.016"/>
            <geom name="upper_forearm" pos="0.1314 0 0" size="0.0689 0.0257 0.0197"/>
            <body name="lower_forearm_link" pos="0.2 0 0">
              <joint name="forearm_roll" axis="1 0 0" range="-3.14158 3.14158"/>
              <inertial pos="0.055 0.0075 0" mass="0.415" diaginertia="0.00025553625 0.000479463333 0.000612989583"/>
              <geom name="lower_forearm" pos="0.0542 0.0075 0" size="0.0598 0.0375 0.0232"/>
              <body name="wrist_link" pos="0.1 0 0">
                <joint name="wrist_angle" range="-1.8675 2.23402"/>
                <inertial pos="0.04 0 0.009" mass="0.115" diaginertia="5.59666667e-5 6.04133333e-5 6.45533333e-5"/>
                <geom name="wrist" pos="0.0322 -0.0002 0.0075" size="0.0378 0.0278 0.0279"/>
                <body name="gripper_link" pos="0.069744 0 0">
                  <joint name="wrist_rotate" axis="1 0 0" range="-3.14158 3.14158"/>
                  <inertial pos="0.03225 0 0.013125" mass="0.32" fullinertia="0.000619641667 0.000486661667 0.00042038 0 5.145e-5 0"/>
                  <geom name="camera" pos="0.02 0 0.07" size="0.022 0.022 0.036"/>
                  <geom name="rail" pos="0.0518 0 0.0001" size="0.025 0.0753 0.0354"/>
                  <geom name="gripper_servo" pos="0.0139 0 0.0013" size="0.0142 0.0319 0.0335"/>
                  <body name="left_finger_link" pos="0.0687 0 0">
                    <joint name="gripper" class="finger"/>
                    <inertial pos="0.047 0.007 0" mass="0.035" diaginertia="2.54333333e-6 1.88183333e-5 1.74183333e-5"/>
                    <geom name="left_finger" class="finger" pos="0.0685 0.0061 0.0029" size="0.0166 0.0062 0.0141"/>
                    <geom name="left_finger_root" class="finger" pos="0.0239 0.0122 0" size="0.029 0.0123 0.0306"/>
                  </body>
                  <body name="right_finger_link" pos="0.0687 0 0">
                    <joint name="gripper_mirror" class="finger" axis="0 -1 0"/>
                    <inertial pos="0.047 -0.007 0" mass="0.035" diaginertia="2.54333333e-6 1.88183333e-5 1.74183333e-5"/>
                    <geom name="right_finger" class="finger" pos="0.0685 -0.0061 0.0029" size="0.0166 0.0062 0.0141"/>
                    <geom name="right_finger_root" class="finger" pos="0.0239 -0.0122 0" size="0.029 0.0123 0.0306"/>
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
