# A ball with a tracker, and no robot.
model: ball.xml
devices:
  ball: {kind: pose, mount: {link: ball}, rate: 50}
