name: aloha
model: ../models/aloha.xml
scene: ../models/aloha_table.xml
home:
  left_shoulder: -0.4
  left_elbow: 0.45
  left_wrist_angle: 1.5208
  left_gripper: 0.03
  right_shoulder: -0.4
  right_elbow: 0.45
  right_wrist_angle: 1.5208
  right_gripper: 0.03
collisions: {margin: 0.02}  # real ViperX servos lag, sag and swing
devices:
  left:
    kind: arm
    joints: [left_waist, left_shoulder, left_elbow, left_forearm_roll, left_wrist_angle, left_wrist_rotate]
    rate: 100
    tool: {link: left_gripper_link, xyz: [0.14, 0, 0], rpy: [0, 1.5708, 0]}
    rest: {left_waist: 0, left_shoulder: -1.8, left_elbow: 1.55, left_forearm_roll: 0, left_wrist_angle: -1.57, left_wrist_rotate: 0}
    limits: {velocity: 1.5, acceleration: 6}
    hardware:
      driver: dynamixel
      servos:
        left_waist: {id: 1, zero: 2048, model: XM540-W270}
        left_shoulder: {id: 2, shadow: 3, zero: 2048, model: XM540-W270}
        left_elbow: {id: 4, shadow: 5, zero: 2048, model: XM540-W270}
        left_forearm_roll: {id: 6, zero: 2048, model: XM540-W270}
        left_wrist_angle: {id: 7, zero: 2048, model: XM540-W270}
        left_wrist_rotate: {id: 8, zero: 2048, model: XM430-W350}
        left_gripper: {id: 9, travel: [2452, 3105], current: 0.54, model: XM430-W350}
  left_gripper:
    kind: gripper
    joints: [left_gripper]
    rate: 100
    limits: {velocity: 0.06, acceleration: 1}
    hardware: left
  left_ft:
    kind: force_torque
    mount: {link: left_gripper_link, rpy: [0, 1.5708, 0]}
    rate: 100
    optional: true
    hardware: {driver: bota}
  left_wrist:
    kind: camera
    mount: {link: left_gripper_link, xyz: [0.043, 0, 0.085], rpy: [0, 0.44, 0]}
    size: [640, 480]
    rate: 30
    hardware: {driver: realsense}
  left_leader:
    kind: leader
    drives: [left, left_gripper]
    optional: true
    hardware:
      driver: dynamixel
      servos:
        left_waist: {id: 1, zero: 2048, model: XM430-W350}
        left_shoulder: {id: 2, zero: 2048, model: XM430-W350}
        left_elbow: {id: 4, zero: 2048, model: XM430-W350}
        left_forearm_roll: {id: 6, zero: 2048, model: XM430-W350}
        left_wrist_angle: {id: 7, zero: 2048, model: XM430-W350}
        left_wrist_rotate: {id: 8, zero: 2048, model: XL430-W250}
        left_gripper: {id: 9, travel: [2012, 2589], model: XL430-W250}
  right:
    kind: arm
    joints: [right_waist, right_shoulder, right_elbow, right_forearm_roll, right_wrist_angle, right_wrist_rotate]
    rate: 100
    tool: {link: right_gripper_link, xyz: [0.14, 0, 0], rpy: [0, 1.5708, 0]}
    rest: {right_waist: 0, right_shoulder: -1.8, right_elbow: 1.55, right_forearm_roll: 0, right_wrist_angle: -1.57, right_wrist_rotate: 0}
    limits: {velocity: 1.5, acceleration: 6}
    hardware:
      driver: dynamixel
      servos:
        right_waist: {id: 1, zero: 2048, model: XM540-W270}
        right_shoulder: {id: 2, shadow: 3, zero: 2048, model: XM540-W270}
        right_elbow: {id: 4, shadow: 5, zero: 2048, model: XM540-W270}
        right_forearm_roll: {id: 6, zero: 2048, model: XM540-W270}
        right_wrist_angle: {id: 7, zero: 2048, model: XM540-W270}
        right_wrist_rotate: {id: 8, zero: 2048, model: XM430-W350}
        right_gripper: {id: 9, travel: [2452, 3105], current: 0.54, model: XM430-W350}
  right_gripper:
    kind: gripper
    joints: [right_gripper]
    rate: 100
    limits: {velocity: 0.06, acceleration: 1}
    hardware: right
  right_ft:
    kind: force_torque
    mount: {link: right_gripper_link, rpy: [0, 1.5708, 0]}
    rate: 100
    optional: true
    hardware: {driver: bota}
  right_wrist:
    kind: camera
    mount: {link: right_gripper_link, xyz: [0.043, 0, 0.085], rpy: [0, 0.44, 0]}
    size: [640, 480]
    rate: 30
    hardware: {driver: realsense}
  right_leader:
    kind: leader
    drives: [right, right_gripper]
    optional: true
    hardware:
      driver: dynamixel
      servos:
        right_waist: {id: 1, zero: 2048, model: XM430-W350}
        right_shoulder: {id: 2, zero: 2048, model: XM430-W350}
        right_elbow: {id: 4, zero: 2048, model: XM430-W350}
        right_forearm_roll: {id: 6, zero: 2048, model: XM430-W350}
        right_wrist_angle: {id: 7, zero: 2048, model: XM430-W350}
        right_wrist_rotate: {id: 8, zero: 2048, model: XL430-W250}
        right_gripper: {id: 9, travel: [2012, 2589], model: XL430-W250}
  top:
    kind: camera
    mount: {xyz: [0, -0.3, 1.0], rpy: [0, 1.28, 1.5708]}
    size: [640, 480]
    rate: 30
    hardware: {driver: realsense}
