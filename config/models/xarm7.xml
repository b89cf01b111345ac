<!-- An xArm 7 with the xArm Gripper, made of capsules, cylinders and boxes. Joint placements,
     ranges and efforts are the figures of UFACTORY's published description (xarm_ros2,
     BSD-3-Clause), and link masses are MuJoCo Menagerie's. Gravity is compensated, as the
     controller does. The gripper joint is one finger's travel, so the opening is twice that. The
     shapes contain the maker's meshes. -->
<mujoco model="xarm7">
  <compiler angle="radian" eulerseq="XYZ"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <quality offsamples="0" numslices="12" numstacks="6"/>
    <map znear="0.005"/>
  </visual>
  <statistic extent="1"/>

  <default>
    <joint damping="1" armature="0.1" frictionloss="0.2" actuatorgravcomp="true"/>
    <geom type="capsule" rgba="0.93 0.93 0.93 1"/>
    <default class="dark"><geom rgba="0.2 0.2 0.22 1"/></default>
    <default class="finger">
      <joint type="slide" axis="0 1 0" range="0 0.0425" damping="5" armature="0.2" frictionloss="0.1"/>
      <geom type="box" friction="1.5 0.02 0.001" condim="4" solref="0.005 1" rgba="0.35 0.35 0.38 1"/>
    </default>
  </default>

  <worldbody>
    <body name="link_base">
      <inertial pos="0 0 0.0775" mass="0.886" diaginertia="0.00268110983 0.00268110983 0.001814528"/>
      <geom name="base" type="cylinder" fromto="-0.0001 0.0001 -0.0002 -0.0001 0.0001 0.155" size="0.0634"/>
      <geom name="sockets" type="box" pos="-0.0765 0.0027 0.027" size="0.0161 0.0223 0.0104"/>
      <body name="link1" pos="0 0 0.267" gravcomp="1">
        <joint name="joint1" armature="0.5" range="-6.28318 6.28318"/>
        <inertial pos="0 0.006 -0.0375" mass="2.382" fullinertia="0.0075358781 0.00745014034 0.00418674667 0 0 -0.00053586103"/>
        <geom name="link1_hub" type="cylinder" fromto="0 -0.0573 -0.0002 0 0.0755 -0.0002" size="0.0492"/>
        <geom name="link1" type="cylinder" fromto="-0.0001 -0.0044 -0.1162 -0.0001 -0.0044 -0.0091" size="0.0537"/>
        <body name="link2" quat="1 -1 0 0" gravcomp="1">
          <joint name="joint2" armature="0.5" range="-2.059 2.0944"/>
          <inertial pos="0 -0.107712681 0.0515088283" mass="1.869" fullinertia="0.0100850195 0.00547541595 0.00739635612 0 0 -0.00284218103"/>
          <geom name="link2_side" type="box" pos="0 -0.0309 0.0892" size="0.0488 0.0797 0.0302"/>
          <geom name="link2_end" type="cylinder" fromto="0.0003 -0.192 0.0002 0.0003 -0.1345 0.0002" size="0.0451"/>
          <geom name="link2" fromto="0 -0.1093 0.0008 -0.0001 -0.1111 0.0743" size="0.0519"/>
          <body name="link3" pos="0 -0.293 0" quat="1 1 0 0" gravcomp="1">
            <joint name="joint3" armature="0.5" range="-6.28318 6.28318"/>
            <inertial pos="0.0424725275 0.000732600733 -0.0127014652" mass="1.638" fullinertia="0.00384407448 0.00315548224 0.00344308676 -1.2032967e-5 -0.000725454499 -1.52417582e-5"/>
            <geom name="elbow" type="cylinder" fromto="0.0524 -0.0674 -0.0022 0.0524 0.0692 -0.0022" size="0.047"/>
            <geom name="link3_root" type="cylinder" fromto="0.0001 0 -0.1102 0.0001 0 -0.0793" size="0.0449"/>
            <geom name="link3" fromto="0 0.0002 -0.0517 0.0297 0.0245 -0.0157" size="0.0528"/>
            <body name="link4" pos="0.0525 0 0" quat="1 1 0 0" gravcomp="1">
              <joint name="joint4" armature="0.5" range="-0.19198 3.927"/>
              <inertial pos="0.0568073248 -0.0779574406 0.0400550087" mass="1.727" fullinertia="0.00672553226 0.0048750961 0.00602878382 0.00159055191 0.001067144 -0.0020946562"/>
              <geom name="link4_side" type="box" pos="0.0213 -0.0227 0.0776" euler="0 0 0.75" size="0.0449 0.0759 0.0316"/>
              <geom name="link4_end" type="cylinder" fromto="0.078 -0.1694 0.0002 0.078 -0.1029 0.0002" size="0.0456"/>
              <geom name="link4" fromto="0.0778 -0.0863 0.0001 0.0769 -0.0816 0.0706" size="0.0476"/>
              <body name="link5" pos="0.0775 -0.3425 0" quat="1 1 0 0" gravcomp="1">
                <joint name="joint5" range="-6.28318 6.28318"/>
                <inertial pos="0 0.0407272727 -0.0765151515" mass="1.32" fullinertia="0.00540410544 0.00484668349 0.00163022892 0 0 -0.000917065049"/>
                <geom name="link5_root" type="cylinder" fromto="0.0006 0.002 -0.1819 0.0006 0.002 -0.1156" size="0.0475"/>
                <geom name="link5_hub" type="cylinder" fromto="-0.0009 0.0046 -0.0046 -0.0009 0.0866 -0.0046" size="0.0434"/>
                <geom name="link5" type="box" pos="-0.0001 0.0578 -0.0843" euler="-0.58 0 0" size="0.0431 0.0222 0.057"/>
                <body name="link6" quat="1 1 0 0" gravcomp="1">
                  <joint name="joint6" range="-1.69297 3.14159"/>
                  <inertial pos="0.0598490566 0.0118679245 0.00513207547" mass="1.325" fullinertia="0.00162904879 0.0020727867 0.00254455807 -0.000253973585 0.000300011824 8.07018868e-5"/>
                  <geom name="link6" type="cylinder" fromto="0.0755 -0.0362 0.0004 0.0755 0.0687 0.0004" size="0.0399"/>
                  <geom name="link6_root" type="box" pos="0.0173 0 0.0234" size="0.0562 0.0388 0.0377"/>
                  <body name="link7" pos="0.076 0.097 0" quat="1 -1 0 0" gravcomp="1">
                    <joint name="joint7" range="-6.28318 6.28318"/>
                    <inertial pos="0 0 0.0462230303" mass="0.825" diaginertia="0.0020798323 0.00149316763 0.00102071533"/>
                    <geom name="link7" type="cylinder" fromto="0 -0.0078 -0.0332 0 -0.0078 0.0052" size="0.0471"/>
                    <geom name="palm" type="box" pos="-0.0015 0 0.0561" size="0.0272 0.0511 0.0514"/>
                    <geom name="knuckles" class="dark" type="box" pos="0 0 0.0909" size="0.0142 0.0867 0.0304"/>
                    <body name="left_finger" gravcomp="1">
                      <joint name="gripper" class="finger"/>
                      <inertial pos="0 0.007 0.1485" mass="0.048" diaginertia="1.202e-5 1.5332e-5 4.88e-6"/>
                      <geom name="left_finger" class="finger" pos="0 0.0078 0.1549" size="0.0161 0.0071 0.0199"/>
                      <geom name="left_finger_root" class="finger" pos="0 0.0147 0.128" size="0.0161 0.0139 0.008"/>
                    </body>
                    <body name="right_finger" gravcomp="1">
                      <joint name="gripper_mirror" class="finger" axis="0 -1 0"/>
                      <inertial pos="0 -0.007 0.1485" mass="0.048" diaginertia="1.202e-5 1.5332e-5 4.88e-6"/>
                      <geom name="right_finger" class="finger" pos="0 -0.0078 0.1549" size="0.0161 0.0071 0.0199"/>
                      <geom name="right_finger_root" class="finger" pos="0 -0.0147 0.128" size="0.0161 0.0139 0.008"/>
                    </body>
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
    <exclude body1="link_base" body2="link1"/>
    <exclude body1="left_finger" body2="right_finger"/>
  </contact>

  <equality>
    <joint joint1="gripper_mirror" joint2="gripper" solref="0.005 1"/>
  </equality>

  <actuator>
    <position joint="joint1" kp="3000" kv="200" forcerange="-50 50"/>
    <position joint="joint2" kp="3000" kv="200" forcerange="-50 50"/>
    <position joint="joint3" kp="2000" kv="130" forcerange="-30 30"/>
    <position joint="joint4" kp="2000" kv="130" forcerange="-30 30"/>
    <position joint="joint5" kp="1000" kv="30" forcerange="-30 30"/>
    <position joint="joint6" kp="800" kv="25" forcerange="-20 20"/>
    <position joint="joint7" kp="800" kv="25" forcerange="-20 20"/>
    <position joint="gripper" kp="2000" kv="50" forcerange="-30 30"/>
  </actuator>
</mujoco>
