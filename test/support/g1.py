"""The g1 station on the model in ../shared/data, since Menagerie's is a download."""

import os

import pytest
from paths import ROOT

DATA = ROOT.parent / "shared/data"
STATION = f"extends: g1\nmodel: {DATA}/policy_g1/scene_mjx_feetonly_flat_terrain.xml\n"
needs_data = pytest.mark.skipif(
    not (DATA.is_dir() or os.environ.get("CI")), reason="../shared/data is missing"
)
