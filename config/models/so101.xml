<!-- An SO-101 made of boxes. Joint placements, ranges and link masses are the figures of The Robot
     Studio's published description (SO-ARM100, Apache-2.0), zero at mid-range. The boxes contain
     that description's meshes. -->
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
      <inertial pos="0.015 0 0.028" mass="0.147" diaginertia="0.000116816 0.000124852 0.000164836"/>
      <geom name="foot" pos="0.0211 0 0.0064" size="0.0438 0.0557 0.0091"/>
      <geom name="base" pos="-0.005 -0.0002 0.0423" size="0.0262 0.0258 0.0275"/>
      <geom name="pan_servo" class="servo" pos="0.0367 -0.0001 0.0469" size="0.0166 0.02 0.0229"/>
      <body name="shoulder_link" pos="0.0388353 0 0.0624" euler="0 3.14159265 0">
        <joint name="shoulder_pan" range="-1.91986 1.91986"/>
        <inertial pos="-0.028 0 -0.021" mass="0.1" diaginertia="3.08333333e-5 2.55e-5 2.69333333e-5"/>
        <geom name="yoke" pos="-0.0181 0 0.0179" size="0.0306 0.0207 0.0286"/>
        <geom name="shoulder_holder" pos="-0.0316 0.0011 -0.0246" size="0.0193 0.0278 0.0151"/>
        <geom name="shoulder" class="servo" pos="-0.0304 0 -0.0516" size="0.0127 0.0201 0.0131"/>
        <body name="upper_arm_link" pos="-0.0303992 -0.0182778 -0.0542" euler="-1.5708 -1.5708 0">
          <joint name="shoulder_lift" range="-1.74533 1.74533"/>
          <inertial pos="-0.0848092233 -0.00854368932 0.0183" mass="0.103" fullinertia="3.49518867e-5 0.000171854021 0.000173293907 -2.44294835e-5 0 0"/>
          <geom name="upper_arm" pos="-0.0591 -0.0012 0.0201" size="0.0713 0.0135 0.034"/>
          <geom name="elbow" class="servo" pos="-0.1126 -0.026 0.0183" size="0.0127 0.0125 0.0201"/>
          <body name="lower_arm_link" pos="-0.11257 -0.028 0" euler="0 0 1.5708">
            <joint name="elbow_flex" range="-1.69 1.69"/>
            <inertial pos="-0.0880769231 0.00275 0.0183" mass="0.104" fullinertia="2.22983667e-5 0.000201848385 0.000190184085 9.702e-6 0 0"/>
            <geom name="forearm" class="servo" pos="-0.1166 0.0034 0.02" size="0.0288 0.0187 0.0285"/>
            <geom name="lower_arm" pos="-0.0383 0 0.0202" size="0.0506 0.0123 0.0325"/>
            <body name="wrist_link" pos="-0.1349 0.0052 0" euler="0 0 -1.5708">
              <joint name="wrist_flex" range="-1.65806 1.65806"/>
              <inertial pos="0 -0.032 0.0181" mass="0.079" diaginertia="3.84466667e-5 2.22516667e-5 2.50956667e-5"/>
              <geom name="wrist" pos="-0.0022 -0.0439 0.0221" size="0.0181 0.0222 0.0314"/>
              <geom name="wrist_fork" pos="0 -0.0053 0.0221" size="0.0123 0.0176 0.0314"/>
              <body name="gripper_link" pos="0 -0.0611 0.0181" euler="1.5708 0.0486795 3.14159">
                <joint name="wrist_roll" range="-2.74385 2.84121"/>
                <inertial pos="-0.00074137931 0 -0.0286206897" mass="0.087" fullinertia="5.11394828e-5 6.25008138e-5 2.7723331e-5 0 -9.86896552e-6 0"/>
                <geom name="palm" class="servo" pos="-0.0024 -0.002 -0.019" size="0.0331 0.0263 0.0202"/>
                <geom name="fixed_finger" class="finger" pos="-0.0143 -0.0002 -0.0937" size="0.0064 0.0074 0.0108"/>
                <geom name="fixed_finger_root" class="finger" pos="-0.0227 -0.0003 -0.061" euler="0 -0.09 0" size="0.0109 0.0152 0.0235"/>
                <body name="gripper_frame_link" pos="-0.0079 -0.000218121 -0.0981274" euler="0 3.14159 0"/>
                <body name="moving_jaw_so101_v1_link" pos="0.0202 0.0188 -0.0234" euler="1.5708 0 0">
                  <joint name="gripper" range="-0.174533 1.74533"/>
                  <inertial pos="-0.0073 -0.046 0.0188" mass="0.012" diaginertia="5.224e-6 4.24e-7 5e-6"/>
                  <geom name="jaw_fork" pos="0 -0.007 0.0189" size="0.0103 0.0172 0.0243"/>
                  <geom name="moving_finger" class="finger" pos="-0.0057 -0.0735 0.0189" size="0.0067 0.0085 0.0069"/>
                  <geom name="moving_finger_root" class="finger" pos="-0.0014 -0.0445 0.0189" size="0.009 0.0213 0.0117"/>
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
    <exclude body1="wrist_link" body2="moving_jaw_so101_v1_link"/>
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
