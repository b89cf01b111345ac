name: xarm7
model: ../models/xarm7.xml
scene: ../models/large_table.xml
home: {joint1: 0, joint2: -0.2, joint3: 0, joint4: 1.0, joint5: 0, joint6: 1.2, joint7: 0, gripper: 0.04}
devices:
  arm:
    kind: arm
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    rate: 100
    tool: {link: link7, xyz: [0, 0, 0.162]}
    limits:
      velocity: 1.0
      acceleration: 4
      position: {joint2: [-2.04, 2.02], joint4: [-0.1, 3.92], joint6: [-1.69, 3.14]}  # of any series
    rest: {joint1: 0, joint2: -0.2, joint3: 0, joint4: 1.0, joint5: 0, joint6: 1.2, joint7: 0}
    hardware: {driver: xarm}
  gripper:
    kind: gripper
    joints: [gripper]
    rate: 100
    limits: {velocity: 0.05, acceleration: 1}
    hardware: arm
