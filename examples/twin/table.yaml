# An SO-101 at its table, with a tracker on the cube.
extends: so101
devices:
  wrist: null
  leader: null
  cube: {kind: pose, mount: {link: cube}}
