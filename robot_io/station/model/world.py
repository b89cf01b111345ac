"""Builds the station's one model: the robot, its scene, and whatever it lacks for its devices."""

import math
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from robot_io.errors import suggest
from robot_io.files.validation import validate
from robot_io.files.yaml_file import Document, Key
from robot_io.geometry.poses import from_rpy, inverse, product
from robot_io.geometry.quaternions import wxyz, xyzw
from robot_io.hal.device import Device
from robot_io.sim.gravity import is_fitted_without_it
from robot_io.station.model.couplings import coupled_to
from robot_io.station.model.description_topic import PREFIX
from robot_io.station.model.gravity import add_gravity_compensation
from robot_io.station.model.limits import LimitTable
from robot_io.station.model.overlaps import nesting_links, overlapping_links
from robot_io.station.model.repairs import listed_pairs
from robot_io.station.model.robot import RobotModel, find_model, load_robot, one_line
from robot_io.station.model.scene_settings import adopt_settings
from robot_io.station.model.servos import add_servos, finish_servos
from robot_io.station.model.xacro_file import Arguments
from robot_io.station.schema import station as schema
from robot_io.station.schema.geometry import Base, KeepOut, Mount, Placement
from robot_io.station.spec.station import KEEP_OUT, OVERLAP, tool_site

# A mount looks along x with z up (REP 103); a MuJoCo camera looks along -z with y up.
_MOUNT_TO_CAMERA = np.array([0.5, -0.5, -0.5, 0.5])
_DEFAULT_FOVY = math.radians(60)
AIMING_MODES = (
    mujoco.mjtCamLight.mjCAMLIGHT_TARGETBODY,
    mujoco.mjtCamLight.mjCAMLIGHT_TARGETBODYCOM,
)
_HIDDEN = 5  # a group that is not drawn


class World:
    """Adds the scene, the keep-outs and the devices to a robot's spec, and compiles it."""

    def __init__(
        self, robot: RobotModel, file: schema.StationFile, arguments: Arguments, document: Document
    ) -> None:
        self._robot = robot
        self._spec = robot.spec
        self._document = document
        self._aimed: dict[str, str] = {}
        """Each device's frame whose MJCF camera aims at a body, and that camera."""
        self._keyframe, self._home = self._read_home(file.home)
        for follower, leader, multiplier, offset in robot.couplings():
            if multiplier and leader and follower in self._home:
                self._home.setdefault(leader, (self._home[follower] - offset) / multiplier)
        for key in list(self._spec.keys):
            self._spec.delete(key)
        self._compensated: dict[str, bool] = {}
        self._allowed = file.collisions.allow
        self._freed = bool(file.base and file.base.floating)
        if file.base:
            self._place_base(file.base)
        self.scene = find_model(file.scene, document, ("scene",)) if file.scene else None
        if self.scene:
            try:
                frame = self._spec.worldbody.add_frame()
                is_own_file = not str(file.scene).startswith(PREFIX)
                scene = load_robot(self.scene, arguments, is_own_file)
                document.notes += adopt_settings(robot, scene)
                self._spec.attach(scene.spec, prefix="", frame=frame)
            except ValueError as error:
                raise document.error(("scene",), one_line(error)) from None
        for name, shape in file.collisions.keep_out.items():
            self._add_keep_out(name, shape)

    def home_of(self, joint: str, limits: LimitTable) -> float:
        """Where the station says. Otherwise the model's rest, moved into the joint's range."""
        return self._home[joint] if joint in self._home else limits.rest_of(joint)

    def fit(self, device: Device, entry: schema.DeviceEntry) -> None:
        key = ("devices", device.name)
        if isinstance(entry, schema.ActuatorEntry):
            self._choose_compensation(device, entry, (*key, "gravity_compensation"))
            if entry.tool:
                body = self._named(
                    "link", self._spec.bodies, entry.tool.link, (*key, "tool", "link")
                )
            else:
                body = self._spec.joint(max(device.joints, key=self._robot.joints.index)).parent
            tool = entry.tool or Placement()
            body.add_site(name=tool_site(device), pos=tool.xyz, quat=_quat(tool.rpy), group=_HIDDEN)
        elif isinstance(entry, schema.SensorEntry):
            self._fit_sensor(device, entry, key)

    def compile(self, devices: Mapping[str, Device], limits: LimitTable) -> mujoco.MjModel:
        robot = self._robot
        commanded = [joint for d in devices.values() if d.actuated for joint in d.joints]
        carried = coupled_to(robot.model, commanded)
        others = [joint for joint in robot.actuated_joints() if joint not in carried]
        servos = list(dict.fromkeys([*commanded, *others]))
        laws = {
            joint: law
            for device in devices.values()
            if device.servos
            for joint, law in zip(device.joints, device.servos, strict=True)
        }
        invented = add_servos(robot, servos, limits, laws)
        compensated = [j for j in servos if self._compensated.get(j, j in invented)]
        self._note_fits_that_sag(devices)
        if not self._freed:
            add_gravity_compensation(robot, compensated, invented, limits)
        self._let_overlaps_pass(servos, limits)
        for key in list(self._spec.keys):  # the scene's
            self._spec.delete(key)
        self._spec.add_key(name="home")
        try:
            model = self._spec.compile()
        except ValueError as error:
            problem = f"the robot, the scene and the devices don't fit together: {one_line(error)}"
            raise self._document.error(("model",), problem) from None
        finish_servos(robot, [*servos, *carried], laws, model)
        self._write_home(model, limits)
        self._aim_cameras(model)
        return model

    def _choose_compensation(self, device: Device, entry: schema.ActuatorEntry, key: Key) -> None:
        asked = entry.gravity_compensation
        floats = self._freed or self._robot.floats(device.joints[0])
        if asked and (floats or entry.gains or entry.servo):
            problem = "this is ignored on a floating base, and beside `gains` or `servo`."
            self._document.note(key, problem)
            asked = False
        if asked is not None:
            self._compensated |= dict.fromkeys(device.joints, asked)

    def _note_fits_that_sag(self, devices: Mapping[str, Device]) -> None:
        for device in devices.values():
            if is_fitted_without_it(device) and self._compensated.get(device.joints[0]):
                key = ("devices", device.name, "gravity_compensation")
                self._document.note(key, "this is ignored, since its `dynamics` don't say so too.")

    def _let_overlaps_pass(self, servos: list[str], limits: LimitTable) -> None:
        """Or the physics would push those links apart, and their joints would never get there."""
        robot = self._robot
        rests = [{joint: self.home_of(joint, limits) for joint in (*servos, *self._home)}]
        if robot.from_urdf:  # an MJCF's author has seen its zero pose in MuJoCo
            rests.append({joint: limits.rest_of(joint) for joint in servos})
        found = (pair for pose in rests for pair in overlapping_links(robot, pose))
        overlapping = list(dict.fromkeys(found))
        if overlapping:
            robot.notes.append(
                f"{robot.path.name}: these links overlap at rest, so the simulator lets them pass "
                f"through each other: {listed_pairs(overlapping)}. "
                "Collision avoidance still covers them, unless `collisions.allow` lists them."
            )
        nesting = []
        if robot.from_urdf and self._allowed:
            links = {robot.model.body(index).name for index in range(1, robot.model.nbody)}
            named = [set(pair) for pair in overlapping]
            others = [(a, b) for a, b in self._allowed if {a, b} <= links and {a, b} not in named]
            nesting = nesting_links(robot, others, rests, limits)
        if nesting:
            robot.notes.append(
                f"{robot.path.name}: these links nest and are in `collisions.allow`, so the "
                f"simulator lets them pass through each other: {listed_pairs(nesting)}."
            )
        for first, second in dict.fromkeys(tuple(sorted(pair)) for pair in overlapping + nesting):
            self._spec.add_exclude(
                name=f"{OVERLAP}{first}/{second}", bodyname1=first, bodyname2=second
            )

    def _aim_cameras(self, model: mujoco.MjModel) -> None:
        """A device's frame is fixed to its link, so it aims where its target is at home."""
        if not self._aimed:
            return
        data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, data, 0)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        for frame, camera in self._aimed.items():
            link = data.xmat[model.camera(camera).bodyid[0]].reshape(3, 3)
            quat = model.camera(frame).quat
            mujoco.mju_mat2Quat(quat, (link.T @ data.camera(camera).xmat.reshape(3, 3)).ravel())
            model.site(frame).quat = _turned(quat, inverse(_MOUNT_TO_CAMERA))
            model.site(frame).sameframe = mujoco.mjtSameFrame.mjSAMEFRAME_NONE

    def _read_home(self, home: object) -> tuple[int | None, dict[str, float]]:
        model = self._robot.model
        document = self._document
        if isinstance(home, dict):
            values = validate(schema.Home, {"home": home}, document).home
            for joint in values:
                self._robot.require_joint(joint, document, ("home", joint))
            return None, values
        names = [model.key(index).name for index in range(model.nkey)]
        if home is None and "home" not in names:
            return None, {}
        name = "home" if home is None else str(home)
        if name not in names:
            problem = f'the model has no keyframe "{name}". {suggest(name, names)}'
            raise document.error(("home",), f"{problem} Or write {{joint: value}}.")
        qpos = model.key(name).qpos
        positions = {j: float(qpos[model.joint(j).qposadr[0]]) for j in self._robot.joints}
        return names.index(name), positions

    def _write_home(self, model: mujoco.MjModel, limits: LimitTable) -> None:
        bare = self._robot.model
        if self._keyframe is not None:  # the robot's joints come before the scene's
            start = 7 if self._freed else 0
            model.key_qpos[0, start : start + bare.nq] = bare.key_qpos[self._keyframe]
            model.key_ctrl[0, : bare.nu] = bare.key_ctrl[self._keyframe]
            model.key_mpos[0, : 3 * bare.nmocap] = bare.key_mpos[self._keyframe]
            model.key_mquat[0, : 4 * bare.nmocap] = bare.key_mquat[self._keyframe]
        home = {joint: self.home_of(joint, limits) for joint in self._robot.joints}
        for follower, leader, multiplier, offset in self._robot.couplings():
            if follower and follower not in self._home and leader in home:
                home[follower] = offset + multiplier * home[leader]
        for joint, position in home.items():
            model.key_qpos[0, model.joint(joint).qposadr[0]] = position

    def _place_base(self, base: Base) -> None:
        roots = self._spec.worldbody.bodies
        if len(roots) != 1 or any(j.type == mujoco.mjtJoint.mjJNT_FREE for j in roots[0].joints):
            problem = "this needs a model with one root link that is fixed to the world."
            raise self._document.error(("base",), problem)
        roots[0].set_frame(self._spec.worldbody.add_frame(pos=base.xyz, quat=_quat(base.rpy)))
        if base.floating:
            roots[0].add_freejoint()
            self._spec.compiler.boundmass = max(self._spec.compiler.boundmass, 1e-3)  # a bare root

    def _add_keep_out(self, name: str, shape: KeepOut) -> None:
        if [shape.box, shape.sphere, shape.cylinder].count(None) != 2:
            problem = "give one of box: [x, y, z], sphere: radius or cylinder: [radius, height]."
            raise self._document.error(("collisions", "keep_out", name), problem)
        geom = self._spec.worldbody.add_geom(name=KEEP_OUT + name, contype=0, conaffinity=0)
        geom.pos = shape.xyz
        geom.quat = _quat(shape.rpy)
        geom.group = _HIDDEN
        if shape.box:
            geom.type = mujoco.mjtGeom.mjGEOM_BOX
            geom.size = np.divide(shape.box, 2)
        elif shape.cylinder:
            geom.type = mujoco.mjtGeom.mjGEOM_CYLINDER
            geom.size = [shape.cylinder[0], shape.cylinder[1] / 2, 0]
        else:
            geom.type = mujoco.mjtGeom.mjGEOM_SPHERE
            geom.size = [shape.sphere, 0, 0]

    def _named(self, kind: str, elements: list, name: str, key: Key) -> Any:
        by_name = {element.name: element for element in elements if element.name}
        if name not in by_name:
            problem = f'the model has no {kind} "{name}". {suggest(name, by_name)}'
            raise self._document.error(key, problem)
        return by_name[name]

    def _mount_of(
        self, frame: str, entry: schema.SensorEntry, key: Key
    ) -> tuple[mujoco.MjsBody, tuple, float]:
        """The body, the position and orientation on it, and a camera's field of view."""
        camera = getattr(entry, "camera", None)
        if [entry.mount, entry.site, camera].count(None) < 2:
            problem = (
                "give only one of `mount`, `site` and `camera`; null removes an inherited one."
            )
            raise self._document.error(key, problem)
        if entry.site:
            site = self._named("site", self._spec.sites, entry.site, (*key, "site"))
            compiled = self._spec.compile().site(entry.site)
            return site.parent, (compiled.pos.copy(), compiled.quat.copy()), _DEFAULT_FOVY
        if camera:
            own = self._named("camera", self._spec.cameras, camera, (*key, "camera"))
            compiled = self._spec.compile().camera(camera)
            quat = _turned(compiled.quat, inverse(_MOUNT_TO_CAMERA))
            if own.mode in AIMING_MODES:
                self._aimed[frame] = camera
            return own.parent, (compiled.pos.copy(), quat), math.radians(compiled.fovy[0])
        mount = entry.mount or Mount()
        body = self._named("link", self._spec.bodies, mount.link, (*key, "mount", "link"))
        return body, (mount.xyz, _quat(self._rpy_of(mount, (*key, "mount")))), _DEFAULT_FOVY

    def _rpy_of(self, mount: Mount, key: Key) -> tuple[float, float, float]:
        if mount.look_at is None:
            return mount.rpy
        if "rpy" in mount.model_fields_set:  # as after `robot-io calibrate camera`
            self._document.note((*key, "look_at"), "this is ignored, since there is an `rpy`.")
            return mount.rpy
        x, y, z = np.subtract(mount.look_at, mount.xyz).tolist()
        if math.hypot(x, y, z) < 1e-6:
            raise self._document.error((*key, "look_at"), "this must differ from `xyz`.")
        return 0.0, math.atan2(-z, math.hypot(x, y)), math.atan2(y, x)

    def _fit_sensor(self, device: Device, entry: schema.SensorEntry, key: Key) -> None:
        body, (position, quat), fovy = self._mount_of(device.frame, entry, key)
        body.add_site(name=device.frame, pos=position, quat=quat, group=_HIDDEN)
        if isinstance(entry, schema.CameraEntry):
            camera = body.add_camera(name=device.frame, pos=position)
            camera.quat = _turned(quat, _MOUNT_TO_CAMERA)
            camera.fovy = math.degrees(entry.fovy or fovy)
        for reading in _READINGS.get(device.kind, ()):
            self._spec.add_sensor(
                name=f"{device.frame}/{reading}",
                type=getattr(mujoco.mjtSensor, f"mjSENS_{reading.upper()}"),
                objtype=mujoco.mjtObj.mjOBJ_SITE,
                objname=device.frame,
            )


_READINGS = {
    "force_torque": ("force", "torque"),
    "imu": ("framequat", "gyro", "accelerometer"),
    "pose": ("framepos", "framequat", "velocimeter", "gyro"),
}


def _quat(rpy: tuple[float, float, float]) -> np.ndarray:
    return wxyz(from_rpy(rpy))


def _turned(quat: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """`quat` and the result are in MuJoCo's order, and `turn` is xyzw."""
    return wxyz(product(xyzw(quat), turn))
