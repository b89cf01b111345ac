extends: ./station.yaml
devices:
  wrist: null
  arm: {rate: 50, actuation_latency: 0.065}
dynamics:
  arm: {delay: 0.04, kp_scale: 0.7}
