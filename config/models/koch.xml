<!-- A Koch v1.1 follower made of boxes. Joint placements and link masses are the figures of MuJoCo
     Menagerie's low_cost_robot_arm (Apache-2.0), and efforts are the servos' stall torques. So are
     the ranges, but for the shoulder's and the elbow's, widened to take in the folded rest.
     Zero is at mid-range, and angles rise with the ticks. The roll has no stops: at its zero the
     moving jaw is on the left. The gripper's zero is where it has all but closed.
     The boxes contain that model's meshes. -->
<mujoco model="koch">
  <compiler angle="radian" eulerseq="XYZ"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <quality offsamples="0" numslices="12" numstacks="6"/>
    <map znear="0.005"/>
  </visual>
  <statistic extent="1"/>

  <default>
    <joint damping="0.05" armature="0.005" frictionloss="0.01"/>
    <position kp="40" kv="0.9" forcerange="-0.52 0.52"/>
    <geom type="box" rgba="0.92 0.92 0.88 1"/>
    <default class="servo"><geom rgba="0.12 0.12 0.14 1"/></default>
    <default class="finger"><geom friction="1.5 0.02 0.001" condim="4" solref="0.005 1"/></default>
  </default>

  <worldbody>
    <body name="base_link">
      <inertial pos="-0.0237815126 -0.00393277311 0.0142478992" mass="0.119" fullinertia="0.000111017816 7.5840673e-5 0.000156053782 -1.22702521e-5 -1.48265546e-5 -4.56201681e-6"/>
      <geom name="base" class="servo" pos="-0.0117 0 0.0205" size="0.024 0.0187 0.0207"/>
      <geom name="foot" pos="-0.0495 -0.0117 0.0045" size="0.0188 0.0796 0.0047"/>
      <body name="shoulder_link" pos="0 0 0.0409">
        <joint name="shoulder_pan" range="-2.2 2.2" armature="0.02"/>
        <inertial pos="-0.012 0 0.014" mass="0.05" diaginertia="1.16166667e-5 1.64166667e-5 1.95e-5"/>
        <geom name="shoulder" class="servo" pos="-0.012 0.0004 0.0139" size="0.0265 0.0208 0.0161"/>
        <body name="upper_arm_link" pos="0 0 0.0154" euler="0 0.485 0">
          <joint name="shoulder_lift" axis="0 1 0" range="-1.27 1.27" armature="0.02"/>
          <inertial pos="0.00242 0 0.07272" mass="0.05" fullinertia="8.10447467e-5 7.89685933e-5 1.155318e-5 0 -4.26888e-6 0"/>
          <geom name="upper_arm" pos="0 0 0.0235" size="0.0133 0.0223 0.0367"/>
          <geom name="elbow" class="servo" pos="0.0057 0 0.1075" size="0.019 0.015 0.0118"/>
          <geom name="upper_arm_neck" pos="-0.0075 0 0.0779" size="0.0058 0.015 0.0189"/>
          <body name="lower_arm_link" pos="0.0148 0 0.1083" euler="0 -0.06 0">
            <joint name="elbow_flex" axis="0 -1 0" range="-1.63 1.63"/>
            <inertial pos="0.055 0 0.003" mass="0.064" diaginertia="9.984e-6 6.99733333e-5 7.38133333e-5"/>
            <geom name="lower_arm" pos="0.0508 -0.0001 0.003" size="0.0595 0.0178 0.0118"/>
            <body name="wrist_link" pos="0.10048 0 0.0027">
              <joint name="wrist_flex" axis="0 -1 0" range="-2 2"/>
              <inertial pos="0.023 -0.0035 0" mass="0.02" diaginertia="3.88833333e-6 3.74666667e-6 6.02166667e-6"/>
              <geom name="wrist" class="servo" pos="0.018 -0.0033 0" size="0.0273 0.0213 0.0113"/>
              <body name="gripper_link" pos="0.045 0.001253 0">
                <joint name="wrist_roll" axis="1 0 0" range="-3.14 3.14"/>
                <inertial pos="0.021137931 -0.00418965517 0" mass="0.029" fullinertia="5.7164569e-6 9.93211494e-6 1.17985718e-5 2.13424138e-6 0 0"/>
                <geom name="palm" pos="0.0125 -0.0014 0" size="0.0128 0.0192 0.015"/>
                <geom name="fixed_finger" class="finger" pos="0.0595 -0.0142 0.0005" size="0.0095 0.0055 0.0092"/>
                <geom name="fixed_finger_root" class="finger" pos="0.0377 -0.0147 0" size="0.0132 0.0056 0.0148"/>
                <body name="jaw_link" pos="0.01315 0.0075 0">
                  <joint name="gripper" range="-0.032 1.6"/>
                  <inertial pos="0.032 -0.003 0" mass="0.013" fullinertia="6.90072661e-7 3.04092734e-6 2.86433333e-6 4.96962708e-7 0 0"/>
                  <geom name="jaw_fork" pos="0.0113 -0.0001 0" size="0.0199 0.0083 0.018"/>
                  <geom name="moving_finger" class="finger" pos="0.0428 -0.0049 0.0005" euler="0 0 -0.36" size="0.0152 0.0058 0.0127"/>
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
    <exclude body1="wrist_link" body2="jaw_link"/>
  </contact>

  <actuator>
    <position joint="shoulder_pan" kp="80" kv="2.5" forcerange="-1.5 1.5"/>
    <position joint="shoulder_lift" kp="80" kv="2.5" forcerange="-1.5 1.5"/>
    <position joint="elbow_flex"/>
    <position joint="wrist_flex"/>
    <position joint="wrist_roll"/>
    <position joint="gripper" kp="5" kv="0.25"/>
  </actuator>
</mujoco>
