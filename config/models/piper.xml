<!-- An AgileX Piper with its 70 mm gripper, made of capsules, cylinders and boxes. Joint
     placements, ranges, efforts and link masses are the figures of AgileX's published description
     (agx_arm_urdf), which has the zero of firmware S-V1.6-3 and later; before that, joints 2 and 3
     are 2 degrees off. Gravity is not compensated: with no power, the arm falls. The gripper joint
     is one finger's travel, so the opening is twice that. The shapes contain the maker's meshes.
     -->
<mujoco model="piper">
  <compiler angle="radian" eulerseq="XYZ"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <quality offsamples="0" numslices="12" numstacks="6"/>
    <map znear="0.005"/>
  </visual>
  <statistic extent="1"/>

  <default>
    <joint damping="0.2" armature="0.02" frictionloss="0.1"/>
    <geom type="capsule" rgba="0.62 0.62 0.64 1"/>
    <default class="dark"><geom rgba="0.2 0.2 0.22 1"/></default>
    <default class="finger">
      <joint type="slide" axis="0 1 0" range="0 0.035" damping="5" armature="0.2" frictionloss="0.1"/>
      <geom type="box" friction="1.5 0.02 0.001" condim="4" solref="0.005 1" rgba="0.35 0.35 0.38 1"/>
    </default>
  </default>

  <worldbody>
    <body name="base_link">
      <inertial pos="-0.01 0 0.04" mass="1.02" diaginertia="0.001088 0.001394 0.001394"/>
      <geom name="base" type="box" pos="-0.0093 0 0.043" size="0.0496 0.0403 0.0433"/>
      <body name="link1" pos="0 0 0.123">
        <joint name="joint1" armature="0.1" range="-2.61799 2.61799"/>
        <inertial pos="0 0 -0.0055" mass="0.71" diaginertia="0.000554569167 0.000554569167 0.00051262"/>
        <geom name="link1" class="dark" type="box" pos="0.0001 0.002 -0.0065" size="0.0362 0.039 0.0368"/>
        <body name="link2" euler="1.5707963 -0.1357866 -3.1415926">
          <joint name="joint2" armature="0.1" range="0 3.14159"/>
          <inertial pos="0.215449138 -0.00744827586 0" mass="1.16" fullinertia="0.0011583249 0.01272088 0.0124521673 -0.000453988263 0 0"/>
          <geom name="shoulder" class="dark" type="box" pos="0.0146 -0.0003 0" size="0.0463 0.0321 0.0488"/>
          <geom name="elbow" class="dark" type="box" pos="0.2727 -0.0115 0" euler="0 0 0.76" size="0.0488 0.0318 0.0488"/>
          <geom name="link2" fromto="0.0718 -0.0102 -0.0005 0.2248 -0.0448 0.0001" size="0.0334"/>
          <body name="link3" pos="0.28503 0 0" euler="0 0 -1.7938494">
            <joint name="joint3" armature="0.1" range="-2.96706 0"/>
            <inertial pos="-0.018 -0.1075 0" mass="0.5" fullinertia="0.00177699444 0.000254156826 0.00178617699 -0.000118608013 0 0"/>
            <geom name="elbow_fork" type="box" pos="-0.0043 -0.0157 0.0004" size="0.0345 0.046 0.0407"/>
            <geom name="link3_end" type="cylinder" fromto="-0.0251 -0.215 -0.0001 -0.0251 -0.15 -0.0001" size="0.0319"/>
            <geom name="link3" fromto="-0.0245 -0.0672 0 -0.0215 -0.1336 0.0002" size="0.0281"/>
            <body name="link4" pos="-0.02198 -0.25075 0" quat="1 1 0 0">
              <joint name="joint4" range="-1.74533 1.74533"/>
              <inertial pos="0 0 -0.004" mass="0.38" diaginertia="0.000233161667 0.000233161667 0.00020691"/>
              <geom name="link4" class="dark" type="box" pos="-0.0015 0.002 -0.0038" size="0.0316 0.0308 0.0325"/>
              <body name="link5" quat="1 -1 0 0">
                <joint name="joint5" range="-1.22173 1.22173"/>
                <inertial pos="0 -0.06 0" mass="0.383" diaginertia="0.00019542575 0.0001610515 0.00019542575"/>
                <geom name="link5" type="cylinder" fromto="-0.0003 -0.0902 -0.0033 -0.0003 -0.0208 -0.0033" size="0.0321"/>
                <geom name="wrist_fork" type="box" pos="0 -0.0005 -0.0282" size="0.0302 0.0242 0.0045"/>
                <body name="link6" pos="0.000088 -0.091 0" quat="1 1 0 0">
                  <joint name="joint6" range="-2.09439 2.09439"/>
                  <inertial pos="0 0 0.0322210066" mass="0.457" diaginertia="0.000502580345 0.000291780345 0.000468802667"/>
                  <geom name="palm" class="dark" type="cylinder" fromto="0 0 -0.0042 0 0 0.0478" size="0.0288"/>
                  <geom name="rail" class="dark" type="box" pos="-0.0045 0 0.0571" size="0.0378 0.0823 0.0102"/>
                  <body name="left_finger">
                    <joint name="gripper" class="finger"/>
                    <inertial pos="0 0.007 0.1018" mass="0.025" diaginertia="1.00416667e-5 1.15083333e-5 2.28333333e-6"/>
                    <geom name="left_finger" class="finger" pos="0 0.0069 0.1179" size="0.0168 0.007 0.018"/>
                    <geom name="left_finger_root" class="finger" pos="0 0.0143 0.0799" size="0.0281 0.0124 0.0206"/>
                  </body>
                  <body name="right_finger">
                    <joint name="gripper_mirror" class="finger" axis="0 -1 0"/>
                    <inertial pos="0 -0.007 0.1018" mass="0.025" diaginertia="1.00416667e-5 1.15083333e-5 2.28333333e-6"/>
                    <geom name="right_finger" class="finger" pos="0 -0.0069 0.1179" size="0.0168 0.007 0.018"/>
                    <geom name="right_finger_root" class="finger" pos="0 -0.0143 0.0799" size="0.0281 0.0124 0.0206"/>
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
    <exclude body1="base_link" body2="link2"/>
    <exclude body1="link3" body2="link5"/>
    <exclude body1="left_finger" body2="right_finger"/>
  </contact>

  <equality>
    <joint joint1="gripper_mirror" joint2="gripper" solref="0.005 1"/>
  </equality>

  <actuator>
    <position joint="joint1" kp="1500" kv="50" forcerange="-100 100"/>
    <position joint="joint2" kp="3000" kv="100" forcerange="-100 100"/>
    <position joint="joint3" kp="2500" kv="60" forcerange="-100 100"/>
    <position joint="joint4" kp="300" kv="7" forcerange="-100 100"/>
    <position joint="joint5" kp="400" kv="8" forcerange="-100 100"/>
    <position joint="joint6" kp="150" kv="4" forcerange="-100 100"/>
    <position joint="gripper" kp="2000" kv="50" forcerange="-10 10"/>
  </actuator>
</mujoco>
