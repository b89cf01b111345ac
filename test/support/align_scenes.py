"""Records an SO-101 in a world that its station lacks: other lights, clutter, shadows and noise."""

import json
import math

import mujoco
import numpy as np
from paths import ROOT
from scipy.spatial.transform import Rotation

import robot_io

WRIST = {"link": "gripper_link", "xyz": [0, 0.055, -0.02], "rpy": [0, 1.15, -1.5708]}
_HOME = np.array([0, -0.6, 0.4, 1.2, 0])
_SWING = np.array([0.8, 0.35, 0.35, 0.4, 0.9])
_GEOM = mujoco.mjtGeom


def fixed_mount(random):
    """It looks at the arm from 45 to 75 cm, from anywhere in front or beside it."""
    yaw = random.uniform(-2, 2) + math.pi
    pitch = random.uniform(0.25, 1.1)
    rpy = [random.uniform(-0.1, 0.1), pitch, yaw]
    back = Rotation.from_euler("xyz", rpy).apply([-random.uniform(0.45, 0.75), 0, 0])
    return {"link": "world", "xyz": (back + np.array([0.12, 0, 0.1])).tolist(), "rpy": rpy}


def displaced(mount, random, distance=0.05, degrees=5):
    shift, axis = (v / np.linalg.norm(v) for v in random.standard_normal((2, 3)))
    turned = Rotation.from_rotvec(axis * degrees, True) * Rotation.from_euler("xyz", mount["rpy"])
    xyz = mount["xyz"] + shift * distance
    return {"link": mount["link"], "xyz": xyz.tolist(), "rpy": turned.as_euler("xyz").tolist()}


def error_of(mount, truth):
    """In millimetres and degrees."""
    first, second = (Rotation.from_euler("xyz", each["rpy"]) for each in (mount, truth))
    return 1000 * math.dist(mount["xyz"], truth["xyz"]), math.degrees(
        (first.inv() * second).magnitude()
    )


def write_station(path, cameras, **keys):
    """`cameras` has each one's keys."""
    devices = {"wrist": None, "wrist_ft": None, "leader": None}
    devices |= {name: {"kind": "camera", "rate": 2, **own} for name, own in cameras.items()}
    path.write_text(json.dumps({"extends": "so101", "devices": devices, **keys}))
    return path


def write_world(folder, random, cube=None, meshes=None):
    """Returns the station's keys for it. `cube` has `pos`, `yaw`, `size` and `rgba`."""
    robot = mujoco.MjSpec.from_file(str(ROOT / "config/models/so101.xml"))
    robot.visual.quality.offsamples = 4
    robot.visual.quality.shadowsize = 1024
    robot.visual.headlight.ambient = random.uniform(0.15, 0.4) * random.uniform(0.85, 1.15, 3)
    robot.visual.headlight.diffuse = np.full(3, random.uniform(0, 0.25))
    if meshes:
        _dress(robot, meshes)
    (folder / "robot.xml").write_text(robot.to_xml())

    scene = mujoco.MjSpec.from_file(str(ROOT / "config/models/table.xml"))
    scene.delete(scene.lights[0])
    for casts in (True, False):
        place = np.array([*random.uniform(-1, 1, 2), random.uniform(0.8, 1.5)])
        colour = random.uniform(0.15, 0.55) * random.uniform(0.8, 1.2, 3)
        scene.worldbody.add_light(pos=place, dir=-place, diffuse=colour, castshadow=casts)
    scene.geom("table").rgba[:3] = random.uniform(0.3, 0.9, 3)
    shapes = (_GEOM.mjGEOM_BOX, _GEOM.mjGEOM_BOX, _GEOM.mjGEOM_CYLINDER, _GEOM.mjGEOM_SPHERE)
    for index in range(24):
        is_mat = index < 6
        angle = random.uniform(0, math.tau)
        radius = random.uniform(0.1 if is_mat else 0.22, 0.45)
        size = random.uniform(0.01, 0.04, 3) * ([2, 2, 0.02] if is_mat else 1)
        scene.worldbody.add_geom(
            type=shapes[0 if is_mat else index % 4],
            size=size,
            pos=[0.12 + radius * math.cos(angle), radius * math.sin(angle), size[2]],
            euler=[0, 0, random.uniform(0, 180)],
            rgba=[*random.uniform(0, 1, 3), 1],
            contype=0,
            conaffinity=0,
        )
    if cube:
        scene.body("cube").pos = cube["pos"]
        scene.body("cube").quat = [math.cos(cube["yaw"] / 2), 0, 0, math.sin(cube["yaw"] / 2)]
        scene.geom("cube").size = cube["size"]
        scene.geom("cube").rgba = cube["rgba"]
    (folder / "world.xml").write_text(scene.to_xml())
    return {"model": "robot.xml", "scene": "world.xml"}


def _dress(robot, meshes):
    """Hides the boxes, and shows the maker's meshes. Both models have the same links' frames."""
    theirs = mujoco.MjSpec.from_file(str(meshes))
    for geom in robot.geoms:
        geom.group = 3
    for mesh in theirs.meshes:
        file = meshes.parent / theirs.meshdir / mesh.file
        robot.add_mesh(name=file.stem, file=str(file))
    links = [body for body in robot.bodies if body.geoms]
    for link, body in zip(links, theirs.bodies[1:], strict=True):
        for geom in (geom for geom in body.geoms if geom.group == 2):
            link.add_geom(
                type=_GEOM.mjGEOM_MESH,
                meshname=geom.meshname,
                pos=geom.pos,
                quat=geom.quat,
                rgba=theirs.material(geom.material).rgba,
                contype=0,
                conaffinity=0,
            )


def record(folder, cameras, random, seconds=7, noise=5, **world):
    """The arm wanders above the table. Returns the bag."""
    folder.mkdir(parents=True, exist_ok=True)
    errors = {name: {"noise": {"image": noise}} for name in cameras}
    for name in (name for name, own in cameras.items() if own.get("depth")):
        errors[name]["noise"]["depth"] = 0.002
    errors["arm"] = {"noise": {"position": 0.001}}
    keys = write_world(folder, random, **world) | {"imperfections": {"devices": errors}}
    station = write_station(folder / "truth.yaml", cameras, **keys)
    with robot_io.start(str(station), clock="lockstep", record=str(folder / "bags")) as robot:
        robot.start_episode("Wander")
        for _ in range(seconds):
            robot.command("arm", position=_HOME + _SWING * random.uniform(-1, 1, 5))
            robot.command("gripper", position=random.uniform(0.1, 1.2))
            robot.sleep(1)
        return robot.stop_episode("success")


def case(folder, camera, seed, **world):
    """Returns a bag, a station whose camera is 5 cm and 5 degrees off, and the true mount.

    With an odd seed it is the real wrist camera that is off its usual place, and not the station's.
    """
    random = np.random.default_rng([seed, camera == "wrist"])
    truth = WRIST if camera == "wrist" else fixed_mount(random)
    believed = displaced(truth, random)
    if seed % 2:
        truth, believed = believed, truth
    bag = record(folder, {camera: {"mount": truth}}, random, **world)
    return bag, write_station(folder / "station.yaml", {camera: {"mount": believed}}), truth
