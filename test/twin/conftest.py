import pytest
from paths import ROOT

from robot_io.twin import Twin


@pytest.fixture(scope="session", autouse=True)
def _batches():
    pytest.importorskip("mujoco.batch", reason="needs MuJoCo 3.17")


@pytest.fixture(scope="session")
def table():
    return Twin(ROOT / "examples/twin/table.yaml")


@pytest.fixture(scope="session")
def ram():
    return Twin(ROOT / "examples/twin/ram.yaml")
