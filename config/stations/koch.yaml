name: koch
model: ../models/koch.xml
scene: ../models/small_table.xml
home: {shoulder_pan: 0, shoulder_lift: -0.35, elbow_flex: 0.15, wrist_flex: -1.646, wrist_roll: 0, gripper: 0.7}
devices:
  arm:
    kind: arm
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
    rate: 100
    tool: {link: gripper_link, xyz: [0.06, 0, 0], rpy: [0, 1.5708, 0]}
    limits: {velocity: 2.0, acceleration: 15}
    rest: {shoulder_pan: 0, shoulder_lift: -1.1, elbow_flex: -1.05, wrist_flex: -0.85, wrist_roll: 0}
    servo:  # XL430s at 12 V and XL330s at 5 V, with the gains that they are given below
      stiffness: {shoulder_pan: 5.5, shoulder_lift: 5.5, elbow_flex: 2.08, wrist_flex: 0.554, wrist_roll: 0.554}
      damping: {shoulder_pan: 0.235, shoulder_lift: 0.235, elbow_flex: 0.041, wrist_flex: 0.041, wrist_roll: 0.041}
      effort: {shoulder_pan: 1.5, shoulder_lift: 1.5, elbow_flex: 0.48, wrist_flex: 0.48, wrist_roll: 0.48}
      armature: {shoulder_pan: 0.0117, shoulder_lift: 0.0117, elbow_flex: 0.0018, wrist_flex: 0.0018, wrist_roll: 0.0018}
      friction: {shoulder_pan: 0.0375, shoulder_lift: 0.0375, elbow_flex: 0.0128, wrist_flex: 0.0128, wrist_roll: 0.0128}
    hardware:
      driver: dynamixel
      servos:  # multi_turn, since a horn may have been fitted with the encoder's seam in its travel
        shoulder_pan: {model: XL430-W250, mode: multi_turn, old_zero: [0, -1]}
        shoulder_lift: {model: XL430-W250, mode: multi_turn, old_zero: [1.0858, -1]}
        elbow_flex: {model: XL330-M288, mode: multi_turn, old_zero: [1.5108, -1], pid: [1500, 0, 600]}
        wrist_flex: {model: XL330-M288, mode: multi_turn, old_zero: [0, -1]}
        wrist_roll: {model: XL330-M288, mode: multi_turn, old_zero: [1.5708, 1]}
        gripper: {model: XL330-M288, mode: current_limited}
  gripper:
    kind: gripper
    joints: [gripper]
    rate: 100
    limits: {velocity: 3.0, acceleration: 30}
    servo: {stiffness: {gripper: 0.79}, damping: 0.041, effort: 0.182, armature: 0.0018, friction: 0.0128}
    hardware: arm
  wrist:
    kind: camera
    mount: {link: gripper_link, xyz: [0, 0, 0.045], rpy: [0, 0.45, 0]}
    size: [640, 480]
    rate: 30
    hardware: {driver: uvc}
  leader:
    kind: leader
    drives: [arm, gripper]
    optional: true
    hardware:
      driver: dynamixel
      servos:
        shoulder_pan: {model: XL330-M077, mode: multi_turn, old_zero: [0, -1]}
        shoulder_lift: {model: XL330-M077, mode: multi_turn, old_zero: [1.0858, -1]}
        elbow_flex: {model: XL330-M077, mode: multi_turn, old_zero: [1.5108, -1], reversed: true}
        wrist_flex: {model: XL330-M077, mode: multi_turn, old_zero: [0, -1]}
        wrist_roll: {model: XL330-M077, mode: multi_turn, old_zero: [1.5708, 1]}
        gripper: {model: XL330-M077, mode: multi_turn}
