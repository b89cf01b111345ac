import pytest

from robot_io.files.paths import expand_path, path_from


@pytest.mark.parametrize("written_through", ["link", "deep/er/out"])
@pytest.mark.parametrize("read_through", ["deep/er/out", None])
def test_a_written_path_leads_to_its_target_also_through_a_link(
    tmp_path, written_through, read_through
):
    (tmp_path / "deep/er/out").mkdir(parents=True)
    (tmp_path / "link").symlink_to("deep/er/out")
    target = tmp_path / "station.yaml"
    written = path_from(tmp_path / written_through, target)
    assert expand_path(written, tmp_path / (read_through or written_through)) == target
