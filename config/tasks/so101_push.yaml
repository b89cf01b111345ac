name: Push the cube to its place
station: so101
time_limit: 8
trials: 50
threshold: 0.9
start:
  joints: {wrist_flex: 0.35, gripper: -0.7}  # pointing down, and closed
  bodies:
    cube: {x: [-0.05, 0.05], y: [-0.05, 0.03], yaw: [-0.8, 0.8]}
success:
  - {check: distance, of: cube, to: [0.22, 0.1], below: 0.02}
hold: 1
failure:
  - {check: height, of: cube, below: 0}
