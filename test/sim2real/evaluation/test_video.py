import base64
import io
import re

import av
import numpy as np
import slider
from slider_task import TASK

import robot_io


def test_a_kept_failure_has_a_video_in_the_report(write, tmp_path):
    eye = "eye: {kind: camera, size: [32, 24], rate: 10, mount: {link: carriage, xyz: [0, 0, 0.1]}}"
    slider.station(write, device=eye)
    slider.policy(write, -0.3)
    report = robot_io.evaluate(write("task.yaml", TASK), out=tmp_path / "out", trials=1)
    assert report["failed"][0]["video"] == "videos/nominal_0.mp4"
    page = (tmp_path / "out/report.html").read_text()
    (video,) = re.findall('<video [^>]*src="data:video/mp4;base64,([^"]*)"', page)
    assert "media-src data:" in page
    with av.open(io.BytesIO(base64.b64decode(video))) as container:
        images = [frame.to_ndarray(format="rgb24") for frame in container.decode()]
    assert len(images) >= 10 and images[0].shape == (240, 640, 3)
    assert np.abs(images[-1][:, :320] - images[0][:, :320].astype(int)).max() > 30, "it moved"
    assert images[-1][:, 320:].max() > 30, "the station's camera is beside it"
