import contextlib

import pytest
from openpi_server import server  # noqa: F401 - a fixture
from policy_servers import Gr00tServer
from turntable import ANGLE


@pytest.fixture
def serving(manifest):
    """Given a LeRobot or GR00T server, writes its manifest, and closes the server at the end."""

    def serving(started, inputs=(), **keys):
        stack.callback(started.close)
        is_gr00t = isinstance(started, Gr00tServer)
        inputs = {"state.single_arm" if is_gr00t else "observation.state": ANGLE, **dict(inputs)}
        outputs = {"action.single_arm" if is_gr00t else "action": {"device": "arm"}}
        return manifest(
            model="", inputs=inputs, **{"server": started.url, "outputs": outputs} | keys
        )

    with contextlib.ExitStack() as stack:
        yield serving
