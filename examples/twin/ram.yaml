# A ram that takes a force as its command, and a tracker on the cube.
model: ram.xml
devices:
  ram: {kind: hand, joints: [ram], rate: 100}
  cube: {kind: pose, mount: {link: cube}, rate: 100}
