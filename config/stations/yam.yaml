name: yam
model: ../models/yam.xml
scene: ../models/table.xml
home: {joint1: 0, joint2: 1.65, joint3: 1.3, joint4: -1.2208, joint5: 0, joint6: 0, gripper: 0.04}
devices:
  arm:
    kind: arm
    joints: [joint1, joint2, joint3, joint4, joint5, joint6]
    rate: 250
    tool: {link: link6, xyz: [0.1347, 0, 0], rpy: [0, 1.5708, 0]}
    limits: {velocity: 1.5, acceleration: 6}
    rest: {joint1: 0, joint2: 0, joint3: 0, joint4: 0, joint5: 0, joint6: 0}  # folded
    hardware: {driver: yam}
  gripper:
    kind: gripper
    joints: [gripper]
    rate: 250
    limits: {velocity: 0.08, acceleration: 1}
    hardware: arm
