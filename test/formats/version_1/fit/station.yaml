# Each run of `robot-io identify` writes this anew.
extends: ./../station.yaml
dynamics: dynamics.yaml
