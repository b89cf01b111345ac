# For a policy trained on this dataset. Set `model`, and remove unused inputs.
model: policy.onnx
rate: 30
units: si
inputs:
  observation.state:
  - term: joint_position
    device: arm
    joints: [pan]
  observation.images.wrist:
  - {term: image, device: wrist}
outputs:
  action:
  - device: arm
    joints: [pan]
    mode: position
