# Each run of `robot-io identify` writes this anew.
devices:
  arm:
    actuation_delay: [0, 0.004]
    kp_scale:
      pan: [0.5, 1.5]
    kd_scale:
      pan: [0.5, 1.5]
    damping_scale:
      pan: [0.5, 1.5]
    armature_scale:
      pan: [0.5, 1.5]
    friction_scale:
      pan: [0.5, 1.5]
