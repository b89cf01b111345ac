import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["policy_fixtures", "recording_fixtures"]

PLUGINS = str(Path(__file__).parent / "plugins")
EXAMPLES = str(Path(__file__).parents[1] / "examples")
sys.path += [PLUGINS, EXAMPLES]
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [PLUGINS, EXAMPLES, os.environ.get("PYTHONPATH")])
)
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
os.environ["ROS_DOMAIN_ID"] = str(
    int(os.environ.get("TEST_DOMAIN", 20 + os.getpid() % 50)) + _WORKER
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "launch" in item.fixturenames:
            item.add_marker(pytest.mark.realtime)
        elif vars(item.module).keys() & {"Rig", "Conformance"} and not item.get_closest_marker(
            "station"
        ):
            item.add_marker(pytest.mark.driver)


def pytest_collection_finish():
    gc.freeze()  # a pass over all that is imported would stall the threads that play devices


@pytest.fixture(scope="session", autouse=True)
def latches_of_wider_fixtures(tmp_path_factory):
    os.environ["ROBOT_IO_LATCH_DIR"] = str(tmp_path_factory.mktemp("state") / "latches")


@pytest.fixture(autouse=True)
def latches(latches_of_wider_fixtures, monkeypatch, request):
    """An e-stop on hardware outlives its launch, so each test has a folder of its own for it."""
    folder = Path(f"{os.environ['ROBOT_IO_LATCH_DIR']}-{abs(hash(request.node.nodeid))}")
    monkeypatch.setenv("ROBOT_IO_LATCH_DIR", str(folder))
    return folder


@pytest.fixture
def data():
    """Public models, policies and bags, which are kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared/data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("../shared/data is missing")
    return folder


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def blind_so101(write):
    """The built-in station without its camera, which is slow to render."""
    return write("blind.yaml", "extends: so101\ndevices: {wrist: null}\n")


@pytest.fixture
def stiff_so101(write):
    """For tests in which the arm must be just where it is sent."""
    return write("stiff.yaml", "extends: so101\nservo_model: stiff\ndevices: {wrist: null}\n")


@pytest.fixture
def launch(tmp_path):
    """Starts `robot-io launch`, and makes sure that it has ended when the test has."""
    from processes import Launch

    launches = []

    def launch(name, ready=True, environment=None, **arguments):
        launches.append(Launch(name, arguments, tmp_path / f"{len(launches)}.log", environment))
        return launches[-1].wait_until_ready() if ready else launches[-1]

    yield launch
    for started in launches:
        started.end()
