name: fr3
model: ../models/fr3.xml
scene: ../models/large_table.xml
home:
  fr3_joint1: 0
  fr3_joint2: -0.2
  fr3_joint3: 0
  fr3_joint4: -2.3
  fr3_joint5: 0
  fr3_joint6: 2.1
  fr3_joint7: 0.7854
  gripper: 0.035
devices:
  arm:
    kind: arm
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    rate: 100
    tool: {link: fr3_hand, xyz: [0, 0, 0.1034]}
    limits: {velocity: 1.0, acceleration: 3}
    hardware: {driver: franka}
  gripper:
    kind: gripper
    joints: [gripper]
    rate: 100
    limits: {velocity: 0.05, acceleration: 1}
    hardware: arm
