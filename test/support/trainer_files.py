"""Files as reinforcement-learning trainers save them."""

LEGS = [f"{leg}_{j}_joint" for j in ("hip", "thigh", "calf") for leg in ("FL", "FR", "RL", "RR")]
ENV = """
sim: {dt: 0.005}
decimation: 4
scene:
  robot:
    init_state:
      rot: !!python/tuple
      - 1.0
      joint_pos:
        .*L_hip_joint: 0.1
        .*R_hip_joint: -0.1
        F[L,R]_thigh_joint: 1.0
        R[L,R]_thigh_joint: 0.8
        .*_calf_joint: -1.5
    actuators:
      legs:
        joint_names_expr: [.*]
        stiffness: {.*_calf_joint: 40, .*_(hip|thigh)_joint: 25}
        damping: 0.5
observations:
  policy:
    history_length: 2
    base_ang_vel:
      func: isaaclab.envs.mdp.observations:base_ang_vel
      clip: !!python/tuple [-8, 8]
      scale: 0.25
    velocity_commands:
      func: isaaclab.envs.mdp.observations:generated_commands
      params: {command_name: go}
    joint_pos:
      func: isaaclab.envs.mdp.observations:joint_pos_rel
      params:
        asset_cfg:
          joint_names: [RR_.*, FL_calf_joint]
          joint_ids: !!python/object/apply:builtins.slice
          - null
          - null
          - null
          preserve_order: true
    height_scan: {func: "isaaclab.envs.mdp.observations:height_scan"}
    unused: null
actions:
  joint_pos:
    class_type: isaaclab.envs.mdp.actions.joint_actions:JointPositionAction
    joint_names: [.*]
    scale: {.*_hip_joint: 0.125}
    offset: 0.0
    use_default_offset: true
commands:
  go: {ranges: {lin_vel_x: [-1, 1], lin_vel_y: [-0.5, 0.5], ang_vel_z: [-2, 2]}}
"""
