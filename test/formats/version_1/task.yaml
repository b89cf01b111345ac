name: Turn
station: ./station.yaml
policy: ./packed.onnx
time_limit: 1
trials: 3
success:
  - {check: joint, of: pan, above: 0.25}
conditions:
  nominal: {}
  late: {devices: {arm: {actuation_delay: 0.1}}}
