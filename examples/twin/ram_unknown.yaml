# This stands in for the real bench: its cube is not the model's, and its tracker is noisy.
extends: ram.yaml
imperfections:
  mass_scale: {cube: 1.6}
  model: {geom.cube.friction.0: 0.3}
  devices:
    cube: {noise: {position: 0.001, linear_velocity: 0.01}}
