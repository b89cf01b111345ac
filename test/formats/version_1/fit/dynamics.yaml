# Each run of `robot-io identify` writes this anew.
arm:
  delay: 0.038
  kp_scale:
    pan: 0.8057
  kd_scale:
    pan: 1.113
  damping:
    pan: 0.06593
  armature:
    pan: 0.001903
  friction:
    pan: 2.833e-05
  load_friction:
    pan: 0.001546
