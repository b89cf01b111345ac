rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 1000000000
  duration:
    nanoseconds: 200000000
  message_count: 78
  topics_with_message_count:
  - topic_metadata:
      name: /arm/joint_states
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 11
  - topic_metadata:
      name: /wrist/image_raw
      type: foxglove_msgs/msg/CompressedVideo
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 7
  - topic_metadata:
      name: /wrist/camera_info
      type: sensor_msgs/msg/CameraInfo
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 7
  - topic_metadata:
      name: /sync/frame
      type: robot_io_msgs/msg/SyncedFrame
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 7
  - topic_metadata:
      name: /diagnostics
      type: diagnostic_msgs/msg/DiagnosticArray
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 1
  - topic_metadata:
      name: /tf_static
      type: tf2_msgs/msg/TFMessage
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:\
        \ 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n  lifespan:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:\
        \ false\n"
      type_description_hash: ''
    message_count: 1
  - topic_metadata:
      name: /joint_states
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 11
  - topic_metadata:
      name: /tf
      type: tf2_msgs/msg/TFMessage
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 6
  - topic_metadata:
      name: /arm/command
      type: robot_io_msgs/msg/JointCommand
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 1
  - topic_metadata:
      name: /arm/sent
      type: robot_io_msgs/msg/JointCommand
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 11
  - topic_metadata:
      name: /arm/tool_pose
      type: geometry_msgs/msg/PoseStamped
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 11
  - topic_metadata:
      name: /safety/status
      type: robot_io_msgs/msg/SafetyStatus
      serialization_format: cdr
      offered_qos_profiles: "- history: 1\n  depth: 1\n  reliability: 1\n  durability:\
        \ 1\n  deadline:\n    sec: 9223372036\n    nsec: 854775807\n  lifespan:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    sec: 9223372036\n    nsec: 854775807\n  avoid_ros_namespace_conventions:\
        \ false\n"
      type_description_hash: ''
    message_count: 4
  - topic_metadata:
      name: /arm/tool_command
      type: robot_io_msgs/msg/ToolCommand
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 0
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - episode_000000_0.mcap
  files:
  - path: episode_000000_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1000000000
    duration:
      nanoseconds: 200000000
    message_count: 78
  custom_data: {}
  ros_distro: jazzy
