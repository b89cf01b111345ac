"""The keys that drive a station, in the terminal and on the page."""

MOVES = {
    key: (axis, sign)
    for axis, pair in enumerate(("ws", "ad", "rf", "lj", "ki", "qe", "oc"))
    for key, sign in zip(pair, (1, -1), strict=True)
}
"""Each key's axis of a jog, and its sign: x, y, z, roll, pitch, yaw, and the gripper."""
EPISODE_KEYS = {"Enter": "next", "x": "failure", "Backspace": "discard", "b": "redo", "p": "wait"}
HELP = """\
  w/s forward, back   a/d left, right   r/f up, down   o/c open, close
  l/j roll            k/i pitch         q/e yaw        +/- speed   g frame   n next arm
  Enter start, then success   x failure   b redo   Backspace discard   p wait
  t take over or hand back; pause or resume the leaders"""
