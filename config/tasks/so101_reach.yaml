name: Hold the tool above the cube
station: so101
time_limit: 3
trials: 50
threshold: 0.9
start:
  bodies:
    cube: {x: [-0.06, 0.06], y: [-0.15, 0.15]}
success:
  - {check: distance, of: arm, to: cube, offset: [0, 0, 0.05], below: 0.01}
hold: 0.5
failure:
  - {check: travel, of: cube, above: 0.01}
