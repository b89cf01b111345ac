"""A station's simulator as a function: batched rollouts, gradients, plans and fits.

docs/twin.md is the manual. The public names are those below.
"""

from robot_io.twin.api import Twin
from robot_io.twin.fitting import Fit
from robot_io.twin.gradient import Gradient
from robot_io.twin.motion import Motion
from robot_io.twin.planning import Plan
from robot_io.twin.recording import Recording

__all__ = ["Fit", "Gradient", "Motion", "Plan", "Recording", "Twin"]
