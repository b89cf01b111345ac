import shutil

import pytest


@pytest.fixture
def folder(session, tmp_path):
    """A copy of three episodes, which a test may change: a success, a failure and an unknown."""
    return shutil.copytree(session, tmp_path / "episodes")
