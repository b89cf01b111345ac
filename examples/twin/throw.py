"""Finds the throw after which a ball comes to rest on a spot, by gradients through its bounces.

python examples/twin/throw.py
"""

from pathlib import Path

import numpy as np

from robot_io.twin import Motion, Twin

SPOT = np.array([1.0, 0.5])


def miss(motion: Motion) -> float:
    return float(np.linalg.norm(motion["ball.position"][-1, :2] - SPOT))


def main() -> float:
    twin = Twin(Path(__file__).with_name("ball.yaml"))
    velocity = np.array([1.0, 0.0, 1.0])
    for throw in range(20):
        gradient = twin.gradient(miss, start={"ball.velocity": velocity}, seconds=1.5)
        print(f"Throw {throw} at {velocity.round(3)} m/s misses by {1000 * gradient.loss:.1f} mm.")
        if gradient.loss < 0.001:
            break
        # The upward speed stays. It moves the landing by whole steps, which a slope does not show.
        slope = gradient.start["ball.velocity"][:2]
        velocity[:2] -= gradient.loss * slope / (slope @ slope)
    return gradient.loss


if __name__ == "__main__":
    main()
