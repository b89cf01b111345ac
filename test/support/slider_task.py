"""The slider's task file."""

TASK = """
station: slider.yaml
policy: go.yaml
time_limit: 1
trials: 2
start: {joints: [-0.01, 0.01]}
success: {check: joint, of: x, above: 0.29}
"""
