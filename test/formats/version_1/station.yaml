model: arm.xml
devices:
  arm: {kind: arm, joints: [pan], rate: 50, limits: {velocity: 3, acceleration: 60}}
  wrist: {kind: camera, mount: {xyz: [-0.4, 0, 0]}, size: [16, 16]}
