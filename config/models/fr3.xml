<!-- A Franka Research 3 with the Franka Hand, made of capsules, cylinders and boxes. Joint
     placements, efforts and link masses are the figures of Franka Robotics' published description
     (franka_description, Apache-2.0). The ranges are the narrower ones of its earlier releases.
     Gravity is compensated, as the controller does. The gripper joint is one finger's travel, so
     the opening is twice that. The shapes contain the maker's meshes. -->
<mujoco model="fr3">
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
      <joint type="slide" axis="0 1 0" range="0 0.04" damping="5" armature="0.2" frictionloss="0.1"/>
      <geom type="box" friction="1.5 0.02 0.001" condim="4" solref="0.005 1" rgba="0.35 0.35 0.38 1"/>
    </default>
  </default>

  <worldbody>
    <body name="fr3_link0">
      <inertial pos="-0.042 0 0.07" mass="2.397" diaginertia="0.009687875 0.013759579 0.015617254"/>
      <geom name="base" type="cylinder" fromto="-0.0128 0.0023 0.0909 -0.0128 0.0023 0.1402" size="0.0738"/>
      <geom name="foot" type="box" pos="-0.0414 -0.0003 0.0458" size="0.1118 0.0944 0.0461"/>
      <body name="fr3_link1" pos="0 0 0.333" gravcomp="1">
        <joint name="fr3_joint1" armature="0.5" range="-2.7437 2.7437"/>
        <inertial pos="0 -0.035 -0.0675" mass="2.927" fullinertia="0.0177025313 0.0152032895 0.00840688186 0 0 0.00481996636"/>
        <geom name="link1_root" type="cylinder" fromto="0.0005 -0.0007 -0.1922 0.0005 -0.0007 -0.1116" size="0.057"/>
        <geom name="link1_hub" type="cylinder" fromto="0.0001 -0.0682 -0.0039 0.0001 -0.0002 -0.0039" size="0.0596"/>
        <geom name="link1" fromto="0.0004 -0.0088 -0.1068 0.0001 -0.0764 -0.0024" size="0.0584"/>
        <body name="fr3_link2" quat="1 -1 0 0" gravcomp="1">
          <joint name="fr3_joint2" armature="0.5" range="-1.7837 1.7837"/>
          <inertial pos="0 -0.07 0.035" mass="2.936" fullinertia="0.0182898358 0.00840544512 0.0158187382 0 0 -0.00494219535"/>
          <geom name="link2_end" type="cylinder" fromto="0.0005 -0.1942 0.0009 0.0005 -0.1208 0.0009" size="0.057"/>
          <geom name="link2_hub" type="cylinder" fromto="0.0017 -0.0042 0.0003 0.0017 -0.0042 0.0668" size="0.0611"/>
          <geom name="link2" fromto="-0.0002 -0.1111 0.0018 -0.0001 -0.0008 0.0772" size="0.0573"/>
          <body name="fr3_link3" pos="0 -0.316 0" quat="1 1 0 0" gravcomp="1">
            <joint name="fr3_joint3" armature="0.5" range="-2.9007 2.9007"/>
            <inertial pos="0.04125 0.0275 -0.04" mass="2.245" fullinertia="0.00804519602 0.00962752222 0.00821519801 -0.00189879144 -0.00276187846 -0.00184125231"/>
            <geom name="link3_root" type="cylinder" fromto="0.0006 0.0005 -0.1232 0.0006 0.0005 -0.0666" size="0.0571"/>
            <geom name="link3_hub" type="cylinder" fromto="0.0824 0.0002 -0.0022 0.0824 0.0706 -0.0022" size="0.0569"/>
            <geom name="link3" fromto="0.0013 -0.0003 -0.0559 0.0827 0.0692 -0.0019" size="0.0522"/>
            <body name="fr3_link4" pos="0.0825 0 0" quat="1 1 0 0" gravcomp="1">
              <joint name="fr3_joint4" armature="0.5" range="-3.0421 -0.1518"/>
              <inertial pos="-0.04125 0.04 0.0275" mass="2.616" fullinertia="0.00937471394 0.0095728098 0.0112185292 0.00321829579 -0.00221257835 0.00214553053"/>
              <geom name="link4_end" type="cylinder" fromto="-0.0817 0.0724 -0.0002 -0.0817 0.1244 -0.0002" size="0.0573"/>
              <geom name="link4_hub" type="cylinder" fromto="-0.0003 0 0.0002 -0.0003 0 0.0668" size="0.0564"/>
              <geom name="link4" fromto="-0.0827 0.0617 0 -0.0003 0 0.0681" size="0.0532"/>
              <body name="fr3_link5" pos="-0.0825 0.384 0" quat="1 -1 0 0" gravcomp="1">
                <joint name="fr3_joint5" range="-2.8065 2.8065"/>
                <inertial pos="0 0.0495670391 -0.130865922" mass="2.327" fullinertia="0.0198716632 0.0171811446 0.00547175442 0 0 -0.00554518036"/>
                <geom name="link5_root" type="cylinder" fromto="0.0004 0.0031 -0.2592 0.0004 0.0031 -0.2196" size="0.0574"/>
                <geom name="link5_bend" fromto="0.0003 0.0493 -0.1861 -0.0002 0.0007 -0.2119" size="0.0536"/>
                <geom name="link5_hub" type="cylinder" fromto="-0.0001 0.0175 -0.0013 -0.0001 0.1325 -0.0013" size="0.0537"/>
                <geom name="link5" type="box" pos="0 0.0893 -0.0577" size="0.0358 0.0278 0.1095"/>
                <body name="fr3_link6" quat="1 1 0 0" gravcomp="1">
                  <joint name="fr3_joint6" range="0.5445 4.5169"/>
                  <inertial pos="0.0569317556 0.0100467804 0.00577875619" mass="1.817" fullinertia="0.00329406633 0.0050121691 0.00615341281 -0.000512385801 0.000597783434 0.000105491194"/>
                  <geom name="link6" type="cylinder" fromto="0.0843 -0.0515 -0.0013 0.0843 0.0814 -0.0013" size="0.049"/>
                  <geom name="link6_root" type="box" pos="0.0068 0.0095 0.0184" size="0.0555 0.0573 0.0375"/>
                  <body name="fr3_link7" pos="0.088 0 0" quat="1 1 0 0" gravcomp="1">
                    <joint name="fr3_joint7" range="-3.0159 3.0159"/>
                    <inertial pos="0.0225 0.0225 0.08" mass="0.627" fullinertia="0.000626050052 0.000626050052 0.000880741896 -0.000254691845 0 0"/>
                    <geom name="pilot" class="dark" type="box" pos="0.0406 0.0395 0.0776" euler="0 0 0.78" size="0.0314 0.0378 0.0177"/>
                    <geom name="link7" class="dark" type="cylinder" fromto="-0.0025 -0.0023 0.0502 -0.0025 -0.0023 0.1053" size="0.051"/>
                    <body name="fr3_hand" pos="0 0 0.107" euler="0 0 -0.785398163" gravcomp="1">
                      <inertial pos="0 -0.002 0.025" mass="0.654" diaginertia="0.00263453 0.000562658 0.002464272"/>
                      <geom name="hand" type="box" pos="0 -0.0018 0.02" size="0.0319 0.1025 0.0462"/>
                      <body name="left_finger" gravcomp="1">
                        <joint name="gripper" class="finger"/>
                        <inertial pos="0 0.01 0.0855" mass="0.029" diaginertia="8.01366667e-6 8.11275e-6 2.03241667e-6"/>
                        <geom name="left_finger" class="finger" pos="0 0.0076 0.1036" size="0.0088 0.0077 0.0094"/>
                        <geom name="left_finger_root" class="finger" pos="0 0.0142 0.0766" size="0.011 0.0118 0.0179"/>
                      </body>
                      <body name="right_finger" gravcomp="1">
                        <joint name="gripper_mirror" class="finger" axis="0 -1 0"/>
                        <inertial pos="0 -0.01 0.0855" mass="0.029" diaginertia="8.01366667e-6 8.11275e-6 2.03241667e-6"/>
                        <geom name="right_finger" class="finger" pos="0 -0.0076 0.1036" size="0.0088 0.0077 0.0094"/>
                        <geom name="right_finger_root" class="finger" pos="0 -0.0142 0.0766" size="0.011 0.0118 0.0179"/>
                      </body>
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
    <exclude body1="fr3_link0" body2="fr3_link1"/>
    <exclude body1="fr3_link5" body2="fr3_link7"/>
    <exclude body1="left_finger" body2="right_finger"/>
  </contact>

  <equality>
    <joint joint1="gripper_mirror" joint2="gripper" solref="0.005 1"/>
  </equality>

  <actuator>
    <position joint="fr3_joint1" kp="4500" kv="300" forcerange="-87 87"/>
    <position joint="fr3_joint2" kp="4500" kv="300" forcerange="-87 87"/>
    <position joint="fr3_joint3" kp="3500" kv="200" forcerange="-87 87"/>
    <position joint="fr3_joint4" kp="3500" kv="200" forcerange="-87 87"/>
    <position joint="fr3_joint5" kp="600" kv="20" forcerange="-12 12"/>
    <position joint="fr3_joint6" kp="600" kv="20" forcerange="-12 12"/>
    <position joint="fr3_joint7" kp="600" kv="20" forcerange="-12 12"/>
    <position joint="gripper" kp="2000" kv="50" forcerange="-100 100"/>
  </actuator>
</mujoco>
