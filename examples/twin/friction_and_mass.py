"""Records a ram that shoves a cube with a known force, and fits the cube's friction and mass.

    python examples/twin/friction_and_mass.py

The true values are in ram_unknown.yaml. The fit sees only ram.yaml and the bag.
"""

import tempfile
from pathlib import Path

import robot_io
from robot_io.twin import Fit, Twin

HERE = Path(__file__).parent
GUESS = {"model.geom.cube.friction.0": 0.5, "mass_scale.cube": 1.0}


def record(folder: str, station: Path = HERE / "ram_unknown.yaml", seed: int = 0) -> Path:
    with robot_io.start(station, clock="lockstep", record=folder, seed=seed) as robot:
        robot.start_episode("Shove the cube")
        robot.sleep(0.1)  # seen at rest, its start is known
        for _ in range(20):
            robot.command("ram", effort=1.5)
            robot.sleep(0.01)
        robot.command("ram", position=robot.observe()["ram"].position)
        robot.sleep(0.5)
        return robot.stop_episode()


def main() -> tuple[Fit, Fit]:
    twin = Twin(HERE / "ram.yaml")
    with tempfile.TemporaryDirectory() as folder:
        bag = record(folder)
        shove = twin.fit(twin.read(bag), GUESS)
        coasting = twin.fit(twin.read(bag, since=0.34), GUESS)
    print(f"From the whole shove:\n{shove}\n\nFrom the coasting alone:\n{coasting}")
    return shove, coasting


if __name__ == "__main__":
    main()
