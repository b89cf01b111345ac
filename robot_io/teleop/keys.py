"""The keys that drive a station, in the terminal and on the page."""

MOVES = {
    "w": (0, 1),
    "s": (0, -1),
    "a": (1, 1),
    "d": (1, -1),
    "r": (2, 1),
    "f": (2, -1),
    "l": (3, 1),
    "j": (3, -1),
    "k": (4, 1),
    "i": (4, -1),
    "q": (5, 1),
    "e": (5, -1),
    "o": (6, 1),
    "c": (6, -1),
}
"""Each key's axis of a jog, and its sign: x, y, z, roll, pitch, yaw, and the gripper."""
EPISODE_KEYS = {"Enter": "next", "x": "failure", "Backspace": "discard", "b": "redo", "p": "wait"}
HELP = """\
  w/s forward, back   a/d left, right   r/f up, down   o/c open, close
  l/j roll            k/i pitch         q/e yaw        +/- speed   g frame   n next arm
  Enter start, then success   x failure   b redo   Backspace discard   p wait
  t take over or hand back; pause or resume the leaders"""
