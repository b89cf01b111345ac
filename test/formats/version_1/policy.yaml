model: policy.onnx
rate: 25
inputs: {obs: [{term: joint_position, device: arm}]}
outputs: {action: {device: arm}}
