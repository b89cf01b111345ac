"""An SO-101 with the printed board on its table and on its tool, and poses that show it."""

import re

import mujoco
import numpy as np
import PIL.Image
import PIL.ImageDraw
from paths import ROOT

from robot_io.bringup.calibration.board import Board

MODEL = ROOT / "config/models/so101.xml"
SQUARE_MM = {"wrist": 20, "front": 14}
MOUNTS = {
    "wrist": {"link": "gripper_link", "xyz": [0.004, 0.06, -0.025], "rpy": [0.05, 1.3, -1.5]},
    "front": {"link": "world", "xyz": [0.56, 0.02, 0.22], "rpy": [0.04, 0.05, 3.1]},
}
_AROUND = {"wrist": [0, -0.6, 0.2, 1.5, 1.57], "front": [0, -0.6, 0.6, 0, 0]}
_SWING = {"wrist": [0.25, 0.2, 0.2, 0.15, 0.7], "front": [0.25, 0.2, 0.2, 0.35, 0.7]}


def printed(square_mm, path):
    """Paints the PDF's rectangles on a sheet of nine squares by seven. Returns half its size."""
    text = Board(square_mm / 1000).pdf().decode()
    to_mm = float(re.search(r"(\S+) 0 0 \S+ 0 0 cm", text)[1]) * 25.4 / 72
    boxes = np.array(re.findall(r"(\S+) (\S+) (\S+) (\S+) re", text), float) * to_mm
    scale = 80 / square_mm
    sheet = PIL.Image.new("RGB", (720, 560), "white")
    for x, y, width, height in (boxes - [*boxes[:, :2].min(0), 0, 0]) * scale:
        box = np.round([80 + x, 480 - y - height, 79 + x + width, 479 - y]).tolist()
        PIL.ImageDraw.Draw(sheet).rectangle(box, "black")
    sheet.save(path)
    return [4.5 * square_mm / 1000, 3.5 * square_mm / 1000, 0.001]


def write_station(folder, camera, rate=2, mount=None):
    spec = mujoco.MjSpec.from_file(str(MODEL))
    half = printed(SQUARE_MM[camera], folder / "board.png")
    spec.add_texture(name="board", type=mujoco.mjtTexture.mjTEXTURE_2D, file=f"{folder}/board.png")
    spec.add_material(name="board", emission=0.3).textures[1] = "board"
    on_table = camera == "wrist"
    spec.body("world" if on_table else "gripper_link").add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        size=half,
        pos=[0.22, 0, 0.001] if on_table else [0, 0, -0.11],
        quat=[1, 0, 0, 0] if on_table else [0, 1, 0, 0],
        material="board",
        rgba=[1, 1, 1, 1],
        contype=0,
        conaffinity=0,
        mass=0,
    )
    (folder / "model.xml").write_text(spec.to_xml())
    (folder / "station.yaml").write_text(f"""
model: model.xml
devices:
  arm: {{kind: arm, rate: 50, avoid_collisions: false, limits: {{velocity: 3, tool_speed: off}},
        joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]}}
  {camera}: {{kind: camera, rate: {rate}, mount: {mount or MOUNTS[camera]},
             hardware: {{driver: uvc}}}}
""")
    return folder / "station.yaml"


def poses(camera, seed=0):
    random = np.random.default_rng(seed)
    while True:
        yield _AROUND[camera] + random.uniform(-1, 1, 5) * _SWING[camera]
