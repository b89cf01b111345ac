name: piper
model: ../models/piper.xml
scene: ../models/table.xml
home: {joint1: 0, joint2: 1.55, joint3: -0.9, joint4: 0, joint5: 1.008, joint6: 0, gripper: 0.03}
devices:
  arm:
    kind: arm
    joints: [joint1, joint2, joint3, joint4, joint5, joint6]
    rate: 100
    tool: {link: link6, xyz: [0, 0, 0.125]}
    limits: {velocity: 1.0, acceleration: 4}
    rest: {joint1: 0, joint2: 0, joint3: 0, joint4: 0, joint5: 0, joint6: 0}  # folded
    hardware: {driver: piper}
  gripper:
    kind: gripper
    joints: [gripper]
    rate: 100
    limits: {velocity: 0.05, acceleration: 1}
    hardware: arm
