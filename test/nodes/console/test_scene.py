"""The page's kinematics against MuJoCo's, and what its renderer draws."""

import base64
import contextlib

import msgspec
import mujoco
import numpy as np
import pytest
from browser import chromium, opened

from robot_io.launch_args.console_address import choose_address
from robot_io.nodes.console.scene import encode_scene
from robot_io.nodes.console.server import ConsoleServer
from robot_io.nodes.console.state import ConsoleState
from robot_io.station.resolve.load import load_station

ODD_JOINTS = """<mujoco><worldbody><body name="base" pos="0 0 .3"><freejoint/><geom size=".05"/>
  <body name="a" pos=".1 0 0" euler="10 20 30"><geom size=".02"/>
    <joint name="turn" axis="1 1 0" pos="0 .03 .01" ref="20"/><joint name="slide" type="slide"/>
    <body name="b" pos="0 .1 0"><joint name="follower"/><geom size=".02"/></body>
  </body></body></worldbody>
  <equality><joint joint1="follower" joint2="slide" polycoef=".1 2 0 0 0"/></equality>
  <keyframe><key/></keyframe></mujoco>"""
LOAD = """const {Scene} = await import("./scene.js");
    const scene = new Scene(Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0)).buffer);"""
# As a WebXR page would, with matrices of its own: here, from a metre to the robot's right.
DRAW = """const {drawStation} = await import("./drawing.js");
    const {Renderer} = await import("./renderer.js");
    const canvas = new OffscreenCanvas(200, 200);
    const gl = canvas.getContext("webgl2");
    const renderer = new Renderer(gl);
    const view = [1, 0, 0, 0, 0, 0, -1, 0, 0, 1, 0, 0, -0.15, -0.12, -1, 1];
    const projection = [4, 0, 0, 0, 0, 4, 0, 0, 0, 0, -1.02, -1, 0, 0, -0.202, 0];
    return snapshots.map((snapshot) => {
      const pixels = new Uint8Array(200 * 200 * 4);
      gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
      renderer.draw(drawStation(scene, snapshot).items, view, projection);
      gl.readPixels(0, 0, 200, 200, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
      return btoa(Array.from(pixels, (byte) => String.fromCharCode(byte)).join(""));
    });"""
pytestmark = pytest.mark.realtime


@pytest.fixture(scope="module")
def page():
    address = choose_address("0", "", "")
    server = ConsoleServer(address, ConsoleState({"live": False}))
    url = f"{address.url}guide.html"
    with contextlib.closing(server), chromium() as browser, opened(browser, url) as page:
        yield page


def encoded(model, devices):
    return base64.b64encode(encode_scene(model, msgspec.to_builtins(devices))).decode()


def draw(page, station, snapshots):
    script = f"async ([encoded, snapshots]) => {{ {LOAD} {DRAW} }}"
    images = page.evaluate(script, [encoded(station.model(), station.devices), snapshots])
    arrays = (np.frombuffer(base64.b64decode(image), np.uint8) for image in images)
    return [array.reshape(200, 200, 4)[..., :3].astype(int) for array in arrays]


@pytest.mark.parametrize("name", ["so101", "aloha", "odd joints"])
def test_the_page_places_each_body_as_mujoco_does(page, name):
    is_odd = name == "odd joints"
    model = mujoco.MjModel.from_xml_string(ODD_JOINTS) if is_odd else load_station(name).model()
    data = mujoco.MjData(model)
    data.qpos = np.random.default_rng(0).uniform(-1, 1, model.nq)
    mujoco.mj_normalizeQuat(model, data.qpos)
    joints = {}
    free = {}
    for joint in map(model.joint, range(model.njnt)):
        values = data.joint(joint.id).qpos
        if len(values) == 7:
            free[model.body(joint.bodyid[0]).name] = values[[0, 1, 2, 4, 5, 6, 3]].tolist()
        else:
            joints[joint.name] = values[0]
    if is_odd:
        data.joint("follower").qpos = 0.1 + 2 * joints["slide"]
        del joints["follower"]
    mujoco.mj_kinematics(model, data)
    script = f"async ([encoded, joints, free]) => {{ {LOAD} return scene.poses(joints, free); }}"
    poses = page.evaluate(script, [encoded(model, {}), joints, free])
    assert np.array([pose["position"] for pose in poses]) == pytest.approx(data.xpos, abs=1e-9)
    turns = np.array([pose["orientation"] for pose in poses])[:, [3, 0, 1, 2]]
    assert np.abs((turns * data.xquat).sum(axis=1)) == pytest.approx(1, abs=1e-9)


@pytest.mark.long
def test_a_makers_meshes_are_made_coarser_and_keep_their_size(page, data):
    model = mujoco.MjSpec.from_file(str(data / "urdf_so101/so101_new_calib.xml"))
    model.add_key()
    script = """const {simplify} = await import("./simplify.js");
        const measure = () => scene.meshes.map(({vertices, faces}) =>
          [faces.length / 3, vertices.reduce((far, value) => Math.max(far, Math.abs(value)), 0)]);
        const before = measure();
        simplify(scene, 10000);
        return [before, measure()];"""
    script = f"async (encoded) => {{ {LOAD} {script} }}"
    before, after = np.array(page.evaluate(script, encoded(model.compile(), {})))
    assert after[:, 0].min() > 50 and after[:, 0].sum() <= 10_000 < before[:, 0].sum() / 10
    assert after[:, 1] == pytest.approx(before[:, 1], abs=0.005)


def test_each_thing_is_drawn_where_the_given_matrices_put_it(page, write):
    def place(image, other):
        """The x and z in the world of the pixels that differ, taken to be at y = 0."""
        rows, columns = np.nonzero(np.abs(image - other).max(axis=2) > 25)
        assert len(rows) > 10
        return np.array([columns.mean(), rows.mean()]) / 400 - 0.25 + [0.15, 0.12]

    station = load_station("so101")
    home = list(station.devices["arm"].home)
    raised = [0, -0.6, -0.8, 0, 0]
    path = {"names": ["x", "y", "z"], "points": [[0.3, 0, 0.3], [0.36, 0, 0.3]]}
    changes = [
        {},
        {"objects": {"cube": [0.33, 0, 0.05, 0, 0, 0, 1]}},
        {"held_back": [{"link": "base_link"}]},
        {"devices": {"arm": {"position": home, "asked": raised}}},
        {"devices": {"arm": {"position": home, "planned": path}}},
        {"devices": {"wrist_ft": {"wrench": [0, 0, 20, 0, 0, 0]}}},
    ]
    plain, cube, held, ghost, plan, force = draw(
        page, station, [{"devices": {}} | c for c in changes]
    )
    assert place(cube, plain) == pytest.approx([0.33, 0.05], abs=0.02)
    assert place(held, plain) == pytest.approx([0.01, 0.03], abs=0.02)
    assert place(ghost, plain)[1] > 0.24
    assert place(plan, plain) == pytest.approx([0.33, 0.3], abs=0.005)
    assert place(force, plain)[1] > 0.22  # up along the wrist, from its sensor
    ball = "extends: so101\ncollisions: {keep_out: {lamp: {sphere: 0.03, xyz: [0.35, 0, 0.2]}}}"
    blind = "extends: so101\ndevices: {wrist: null}"
    (keep_out,) = draw(page, load_station(str(write("a.yaml", ball))), [{"devices": {}}])
    (no_frustum,) = draw(page, load_station(str(write("b.yaml", blind))), [{"devices": {}}])
    assert place(keep_out, plain) == pytest.approx([0.35, 0.2], abs=0.005)
    assert place(no_frustum, plain) == pytest.approx([0.24, 0.12], abs=0.04)
