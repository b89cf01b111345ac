name: ur5e
model: ../models/ur5e.xml
scene: ../models/large_table.xml
home:
  shoulder_pan_joint: 0
  shoulder_lift_joint: -1.5708
  elbow_joint: 1.5708
  wrist_1_joint: -1.5708
  wrist_2_joint: -1.5708
  wrist_3_joint: 0
  gripper: 0.04
devices:
  arm:
    kind: arm
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
    rate: 125
    tool: {link: gripper_link, xyz: [0, 0, 0.16]}
    limits: {velocity: 1.0, acceleration: 4}
    rest:  # at home, where its brakes hold it
      shoulder_pan_joint: 0
      shoulder_lift_joint: -1.5708
      elbow_joint: 1.5708
      wrist_1_joint: -1.5708
      wrist_2_joint: -1.5708
      wrist_3_joint: 0
    hardware: {driver: ur}
  gripper:
    kind: gripper
    joints: [gripper]
    rate: 50
    limits: {velocity: 0.07, acceleration: 1}
    hardware: {driver: robotiq, closed_at: lower}
  wrist_ft:
    kind: force_torque
    mount: {link: gripper_link, rpy: [0, 0, 1.5708]}  # the flange, with the axes of tool0
    rate: 125
    hardware: arm
  wrist:
    kind: camera
    mount: {link: gripper_link, xyz: [-0.065, 0, 0.054], rpy: [0, -1.3, 0]}
    size: [640, 480]
    rate: 30
    hardware: {driver: realsense}
