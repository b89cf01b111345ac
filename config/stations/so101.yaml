name: so101
model: ../models/so101.xml
scene: ../models/table.xml
home: {shoulder_pan: 0, shoulder_lift: -0.6, elbow_flex: 0.4, wrist_flex: 1.2, wrist_roll: 0, gripper: 0.6}
devices:
  arm:
    kind: arm
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    rate: 100
    tool: {link: gripper_link, xyz: [0, 0, -0.1]}
    limits: {velocity: 2.0, acceleration: 15}
    rest: {shoulder_pan: 0, shoulder_lift: -1.7, elbow_flex: 1.56, wrist_flex: 1.1, wrist_roll: 0}
    servo:  # 7.4 V servos at 5 V, with LeRobot's P of 16
      stiffness: {shoulder_pan: 6.0, shoulder_lift: 6.0, elbow_flex: 6.0, wrist_flex: 6.0, wrist_roll: 6.0}
      damping: 0.61
      effort: 2.2
    hardware: &bus
      driver: feetech
      servos:
        shoulder_pan: {old_zero: [0, 1]}
        shoulder_lift: {old_zero: [1.5708, -1]}
        elbow_flex: {old_zero: [-1.5708, 1]}
        wrist_flex: {old_zero: [0, 1]}
        wrist_roll: {old_zero: [0, -1]}
        gripper: {torque: 0.5}  # as under LeRobot
  gripper:
    kind: gripper
    joints: [gripper]
    rate: 100
    limits: {velocity: 3.0, acceleration: 30}
    servo: {stiffness: {gripper: 6.0}, damping: 0.61, effort: 2.2}
    hardware: arm
  wrist:
    kind: camera
    mount: {link: gripper_link, xyz: [0, 0.055, -0.02], rpy: [0, 1.15, -1.5708]}
    size: [640, 480]
    rate: 30
    hardware: {driver: uvc}
  wrist_ft:
    kind: force_torque
    mount: {link: gripper_link}
    rate: 100
    optional: true
  leader:
    kind: leader
    drives: [arm, gripper]
    optional: true
    hardware: *bus
