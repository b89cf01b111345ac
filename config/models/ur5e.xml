<!-- A UR5e with a Robotiq 2F-85 and a wrist camera, made of cylinders and boxes. Joint placements,
     ranges, efforts and link masses are the nominal figures of Universal Robots' published
     description (Universal_Robots_ROS2_Description, BSD-3-Clause), and the gripper's are MuJoCo
     Menagerie's (BSD-2-Clause). The world is ROS's base_link: the controller's base frame is half a
     turn from it about z. Gravity is compensated, as the controller does. The gripper joint is one
     finger's travel, so the opening is twice that. The shapes contain the makers' meshes. -->
<mujoco model="ur5e">
  <compiler angle="radian" eulerseq="XYZ"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <quality offsamples="0" numslices="12" numstacks="6"/>
    <map znear="0.005"/>
  </visual>
  <statistic extent="1"/>

  <default>
    <joint damping="1" armature="0.2" frictionloss="0.2" actuatorgravcomp="true"/>
    <geom type="capsule" rgba="0.75 0.76 0.78 1"/>
    <default class="dark"><geom rgba="0.2 0.2 0.22 1"/></default>
    <default class="finger">
      <joint type="slide" axis="0 1 0" range="0 0.0425" damping="5" armature="0.2" frictionloss="0.1"/>
      <geom type="box" friction="1.5 0.02 0.001" condim="4" solref="0.005 1" rgba="0.35 0.35 0.38 1"/>
    </default>
  </default>

  <worldbody>
    <body name="base_link">
      <inertial pos="0 0 0.0495" mass="4" diaginertia="0.008892 0.008892 0.01125"/>
      <geom name="base" type="cylinder" fromto="0 0 -0.0002 0 0 0.0993" size="0.0758"/>
      <body name="shoulder_link" pos="0 0 0.1625" quat="0 0 0 1" gravcomp="1">
        <joint name="shoulder_pan_joint" armature="1" range="-6.28318 6.28318"/>
        <inertial pos="0 0 0.004" mass="3.761" diaginertia="0.00924203067 0.00924203067 0.007228642"/>
        <geom name="shoulder" type="cylinder" fromto="0 -0.0008 -0.0641 0 -0.0008 0.0665" size="0.0612" rgba="0.5 0.68 0.82 1"/>
        <geom name="shoulder_flange" type="box" pos="0 -0.0442 0.0047" size="0.06 0.0305 0.0672" rgba="0.5 0.68 0.82 1"/>
        <body name="upper_arm_link" quat="1 1 0 0" gravcomp="1">
          <joint name="shoulder_lift_joint" armature="1" range="-6.28318 6.28318"/>
          <inertial pos="-0.2125 0 0.138794242" mass="8.058" fullinertia="0.0189804166 0.338653705 0.333624122 0 -0.00272 0"/>
          <geom name="upper_arm_root" type="cylinder" fromto="-0.0014 0 0.0717 -0.0014 0 0.2055" size="0.0623" rgba="0.5 0.68 0.82 1"/>
          <geom name="elbow" type="cylinder" fromto="-0.4233 0 0.06 -0.4233 0 0.205" size="0.0616" rgba="0.5 0.68 0.82 1"/>
          <geom name="upper_arm" type="box" pos="-0.2137 0 0.1352" size="0.1959 0.0603 0.075"/>
          <body name="forearm_link" pos="-0.425 0 0" gravcomp="1">
            <joint name="elbow_joint" armature="1" range="-3.14159 3.14159"/>
            <inertial pos="-0.238875615 0 0.007" mass="2.846" fullinertia="0.00379618095 0.078857969 0.078146369 0 -0.00070596 0"/>
            <geom name="forearm_root" type="cylinder" fromto="-0.0004 0 -0.0318 -0.0004 0 0.0605" size="0.0593"/>
            <geom name="forearm_end" type="cylinder" fromto="-0.3904 0 -0.0497 -0.3904 0 0.0606" size="0.0409" rgba="0.5 0.68 0.82 1"/>
            <geom name="forearm_wide" type="box" pos="-0.1076 0 0.0077" size="0.0926 0.0574 0.0529"/>
            <geom name="forearm" type="box" pos="-0.2906 0 0.0057" size="0.0914 0.0486 0.055"/>
            <body name="wrist_1_link" pos="-0.3922 0 0.1333" gravcomp="1">
              <joint name="wrist_1_joint" range="-6.28318 6.28318"/>
              <inertial pos="0 0.001 -0.0175" mass="1.37" diaginertia="0.00283921083 0.00215238417 0.00207600667"/>
              <geom name="wrist_1" type="box" pos="0 0.0014 -0.0175" size="0.0396 0.0552 0.0564" rgba="0.5 0.68 0.82 1"/>
              <body name="wrist_2_link" pos="0 -0.0997 0" quat="1 1 0 0" gravcomp="1">
                <joint name="wrist_2_joint" range="-6.28318 6.28318"/>
                <inertial pos="0 -0.002 0" mass="1.3" diaginertia="0.00185715833 0.00109265 0.00185715833"/>
                <geom name="wrist_2" type="box" pos="0 -0.0018 -0.0035" size="0.0396 0.0552 0.0429" rgba="0.5 0.68 0.82 1"/>
                <body name="wrist_3_link" pos="0 0.0996 0" quat="1 -1 0 0" gravcomp="1">
                  <joint name="wrist_3_joint" range="-6.28318 6.28318"/>
                  <inertial pos="0 0 -0.023" mass="0.365" diaginertia="0.000210361667 0.000210361667 0.000292"/>
                  <geom name="wrist_3" type="cylinder" fromto="-0.0005 -0.0026 -0.046 -0.0005 -0.0026 0.0003" size="0.0412"/>
                  <body name="gripper_link" quat="1 0 0 -1" gravcomp="1">
                    <inertial pos="-0.00455216017 0 0.0432218124" mass="0.949" fullinertia="0.00123957589 0.00126908656 0.00121011383 0 -1.39182297e-5 0"/>
                    <geom name="palm" class="dark" type="cylinder" fromto="0 0 0 0 0 0.075" size="0.043"/>
                    <geom name="camera" type="box" pos="-0.06 0 0.04" size="0.018 0.045 0.0125"/>
                    <geom name="knuckles" class="dark" type="box" pos="0 0 0.0889" size="0.0218 0.0765 0.0333"/>
                    <body name="left_finger" gravcomp="1">
                      <joint name="gripper" class="finger"/>
                      <inertial pos="0 0.007 0.1485" mass="0.016" diaginertia="3.72933333e-6 4.11333333e-6 9.06666667e-7"/>
                      <geom name="left_finger" class="finger" pos="0.0004 0.0085 0.163" size="0.0127 0.0085 0.011"/>
                      <geom name="left_finger_root" class="finger" pos="0 0.0185 0.137" size="0.0154 0.0186 0.016"/>
                    </body>
                    <body name="right_finger" gravcomp="1">
                      <joint name="gripper_mirror" class="finger" axis="0 -1 0"/>
                      <inertial pos="0 -0.007 0.1485" mass="0.016" diaginertia="3.72933333e-6 4.11333333e-6 9.06666667e-7"/>
                      <geom name="right_finger" class="finger" pos="0.0004 -0.0085 0.163" size="0.0127 0.0085 0.011"/>
                      <geom name="right_finger_root" class="finger" pos="0 -0.0185 0.137" size="0.0154 0.0186 0.016"/>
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
    <exclude body1="base_link" body2="shoulder_link"/>
    <exclude body1="base_link" body2="upper_arm_link"/>
    <exclude body1="wrist_1_link" body2="wrist_3_link"/>
    <exclude body1="left_finger" body2="right_finger"/>
  </contact>

  <equality>
    <joint joint1="gripper_mirror" joint2="gripper" solref="0.005 1"/>
  </equality>

  <actuator>
    <position joint="shoulder_pan_joint" kp="8000" kv="500" forcerange="-150 150"/>
    <position joint="shoulder_lift_joint" kp="8000" kv="500" forcerange="-150 150"/>
    <position joint="elbow_joint" kp="6000" kv="300" forcerange="-150 150"/>
    <position joint="wrist_1_joint" kp="1200" kv="40" forcerange="-28 28"/>
    <position joint="wrist_2_joint" kp="1200" kv="40" forcerange="-28 28"/>
    <position joint="wrist_3_joint" kp="1200" kv="40" forcerange="-28 28"/>
    <position joint="gripper" kp="2000" kv="50" forcerange="-235 235"/>
  </actuator>
</mujoco>
