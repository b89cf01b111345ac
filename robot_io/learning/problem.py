"""What a task asks of a station: which joints to move, what to observe, and what to reward."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

from robot_io.errors import InputError
from robot_io.files.yaml_file import Document
from robot_io.geometry.rotation_forms import to_form
from robot_io.hal.device import Device
from robot_io.hal.imperfections import START, Imperfections
from robot_io.learning.quantities import Quantities, dofs_behind, kind_of
from robot_io.policy.engines.engine import Placeholder
from robot_io.policy.loading import load_policy
from robot_io.sim2real.evaluation.checks import Scene
from robot_io.sim2real.evaluation.task import Check, Task
from robot_io.station.model.camera_poses import joints_above
from robot_io.station.resolve.load import load_station

INPUT = "observation"
OUTPUT = "action"
MOST_DOFS = 60
"""Each one costs two more simulations a step."""
_SPEED = 1.0  # rad/s at a full action, and no more than half of a joint's limit
_FREE = int(mujoco.mjtJoint.mjJNT_FREE)


class Approach(NamedTuple):
    """An object that the robot must move, and the tool that is drawn to it."""

    tool: slice
    centre: slice
    radius: float
    check: Check
    sign: float
    """The check's vector times this points to the side to push from. Zero if it has no side."""


class Problem:
    """A task on a station. Making one refuses what can't be learned.

    An observation is the joints, the places, the joints' tracking errors and the last action. The
    vector of `quantities` begins with the true values of the first two, which are `sensed` long.
    """

    def __init__(self, task: Task, station: str, rate: float) -> None:
        self.task = task
        self.rate = rate
        self.station = load_station(station)
        self.model = self.station.model()
        self.notes = [*task.notes, *self.station.notes]
        self._require_fixed_robot()
        task.try_checks(self.model)
        data = mujoco.MjData(self.model)
        mujoco.mj_resetDataKeyframe(self.model, data, 0)
        mujoco.mj_forward(self.model, data)
        self.home = Scene(self.model, data)
        self.imperfections = self._choose_imperfections()
        self._behind = self._choose_checks()
        self._actuated = set(self._dofs_of(self.station.actuated))
        self._objects = self._choose_objects()
        self.devices = self._choose_devices()
        """Those that the policy moves. It holds the others still."""
        self.robot_dofs = self._dofs_of(self.devices)
        self.loose_dofs = self._choose_loose_dofs()
        rules = self.station.rules
        self.per_radian = np.concatenate([rules[d.name].per_radian for d in self.devices])
        limits = np.concatenate([device.limits.velocity for device in self.devices])
        self.step = np.minimum(_SPEED * self.per_radian, limits / 2) / rate
        """How far a full action moves each joint's target."""
        self.places = self._choose_places()
        """Each name, and whether its rotation is observed too."""
        self.manifest = self._manifest()
        self.outputs = sum(len(device.joints) for device in self.station.actuated)
        document = Document(Path("policy.onnx"), self.manifest)
        self.policy = load_policy(document, self.station, None, Placeholder("", (self.outputs,)))
        self.station = self.policy.needs.station  # with a pose device for each object
        self._lay_out_quantities()

    def _require_fixed_robot(self) -> None:
        model = self.model
        if not self.station.actuated:
            raise InputError(f"station: {self.station.name} has no device that moves.")
        roots = model.body_rootid[model.dof_bodyid[self._dofs_of(self.station.actuated)]]
        if np.isin(roots, model.jnt_bodyid[model.jnt_type == _FREE]).any():
            raise InputError(
                f"station: {self.station.name} has a floating base, and train learns no balance. "
                "Train it elsewhere, and use: robot-io policy import"
            )

    def _choose_imperfections(self) -> Imperfections:
        if self.task.file.conditions:
            self.notes.append(
                "The task's `conditions` are for evaluate. Training has the station's "
                "`imperfections`."
            )
        cameras = [name for name, d in self.station.devices.items() if d.kind == "camera"]
        visual = ("lighting", "colours.", *(f"devices.{name}." for name in cameras))
        given = self.station.imperfections | self.task.starts(self.station)
        kept = {name: v for name, v in given.items() if not name.startswith(visual)}
        if kept != given:
            self.notes.append("The policy sees no images, so their imperfections are left out.")
        return kept

    def _choose_checks(self) -> dict[Check, set[int]]:
        """Those that have a gradient, and the degrees of freedom behind each."""
        task = self.task
        behind = {}
        self.flat_checks = []
        for check in (*task.success, *task.failure):
            has_bound = check.entry.above is not None or check.entry.below is not None
            if has_bound and (dofs := dofs_behind(check, self.model)):
                behind[check] = dofs
            else:
                self.flat_checks.append(check)
                problem = "this has no gradient. It counts, but does not show the policy the way."
                self.notes.append(check.remark(problem))
        if not any(check in behind for check in task.success or task.failure):
            raise task.error(
                "success",
                "training needs a check whose number changes smoothly as the robot or an object "
                "moves, such as a `distance` with `below`. Add one.",
            )
        return behind

    def _choose_objects(self) -> dict[int, Check]:
        """The bodies that must be moved, since a check measures them and not the robot."""
        objects: dict[int, Check] = {}
        model = self.model
        robots = model.body_rootid[model.dof_bodyid[list(self._actuated)]]
        for check in self.task.success:
            dofs = self._behind.get(check)
            if not dofs or np.isin(model.body_rootid[model.dof_bodyid[list(dofs)]], robots).any():
                continue
            named = self.home.body_of(str(check.options.get("of")))
            is_movable = named is not None and model.body_weldid[named] in model.dof_bodyid
            body = named if named and is_movable else int(model.dof_bodyid[max(dofs)])
            if body not in objects or kind_of(check) == "distance":
                objects[body] = check
        return objects

    def _choose_devices(self) -> list[Device]:
        model = self.model
        measured = set().union(*self._behind.values())
        actuated = self.station.actuated
        chosen = [device for device in actuated if measured & set(self._dofs_of([device]))]
        for body in self._objects:
            arm = self._nearest_arm(body)
            if arm is None:
                return actuated
            chosen.append(arm)
            joint = model.body_jntadr[model.body_weldid[body]]
            height = model.jnt_dofadr[joint] + 2
            lifts = any(height in self._behind.get(check, ()) for check in self.task.success)
            if lifts or model.jnt_type[joint] != _FREE:
                for device in actuated:
                    link = model.joint(device.joints[0]).bodyid[0]
                    if arm.joints[-1] in joints_above(model, link)[0]:
                        chosen.append(device)
        return [device for device in actuated if device in chosen] or actuated

    def _nearest_arm(self, body: int) -> Device | None:
        centre = self.home.data.xipos[body]
        arms = [device for device in self.station.actuated if device.kind == "arm"]
        return min(arms, key=lambda a: math.dist(self.home.pose(a.name)[0], centre), default=None)

    def _choose_loose_dofs(self) -> list[int]:
        """All of each joint that is measured and that no device drives."""
        model = self.model
        joints = model.dof_jntid[list(set().union(*self._behind.values()) - self._actuated)]
        dofs = np.flatnonzero(np.isin(model.dof_jntid, joints)).tolist()
        if len(dofs) + len(self.robot_dofs) > MOST_DOFS:
            problem = f"its checks involve over {MOST_DOFS} degrees of freedom, which is the limit."
            raise self.task.error("success", problem)
        return dofs

    def _choose_places(self) -> dict[str, bool]:
        model = self.model
        places = {device.name: False for device in self.devices if device.kind == "arm"}
        for check, dofs in self._behind.items():
            bodies = set(model.dof_bodyid[list(dofs - self._actuated)].tolist())
            for name in filter(lambda value: isinstance(value, str), check.options.values()):
                body = self.home.body_of(name)
                if body is not None and kind_of(check) != "joint" and self._varies(name, body):
                    is_loose = model.body_weldid[body] in bodies
                    bodies.discard(model.body_weldid[body])
                    turns = is_loose and kind_of(check) not in ("distance", "travel", "height")
                    places[name] = places.get(name, False) or turns
            for body in bodies:
                if not model.body(body).name:
                    raise InputError(check.remark("it measures a body that has no name. Name it."))
                places[model.body(body).name] = True
        return places

    def _varies(self, name: str, body: int) -> bool:
        """Whether its place can differ from home."""
        joints, on_mocap = joints_above(self.model, body)
        if joints or on_mocap:
            return True
        while body:
            link = self.model.body(body).name
            if any(key.startswith(f"{START}bodies.{link}.") for key in self.imperfections):
                if name in self.station.devices and self.station.devices[name].kind == "pose":
                    return True
                raise self.task.error(
                    "start",
                    f"the policy must see where {name} is, but a fixed body is taken to be where "
                    f'the model has it. Give {link} `mocap="true"`, or give the station the device '
                    f"`{name}: {{kind: pose, mount: {{link: {link}}}}}`.",
                )
            body = self.model.body_parentid[body]
        return False

    def _manifest(self) -> dict[str, Any]:
        names = [device.name for device in self.devices]
        terms: list[dict[str, Any]] = [{"term": "joint_position", "device": n} for n in names]
        for name, turns in self.places.items():
            part = {"rotation": "6d"} if turns else {"part": "position"}
            terms.append({"term": "object_pose", "object": name, **part})
        terms += [{"term": "tracking_error", "device": n, "target": "sent"} for n in names]
        terms.append({"term": "last_action", "pick": list(range(len(self.step)))})
        steps = iter(self.step.tolist())
        outputs = []
        for device in (*self.devices, *(d for d in self.station.actuated if d.name not in names)):
            # Steps from what was sent can't build up against a safety filter.
            output = {"device": device.name, "mode": "delta", "relative_to": "sent"}
            scale = [next(steps, 0.0) for _ in device.joints]
            outputs.append({**output, "joints": list(device.joints), "scale": scale})
        return {
            "rate": self.rate,
            "start": self._starting_pose(),
            "inputs": {INPUT: terms},
            "outputs": {OUTPUT: outputs},
        }

    def _starting_pose(self) -> dict[str, float] | None:
        pose = {}
        for device in self.station.actuated:
            ranges = zip(device.limits.lower, device.limits.upper, strict=True)
            for joint, home, (low, high) in zip(device.joints, device.home, ranges, strict=True):
                offset = self.imperfections.get(f"{START}joints.{joint}")
                if offset and offset.low < offset.high:
                    self.notes.append(
                        "The joints' starts vary, so the policy has no starting pose. Bring the "
                        "robot within those ranges before you start it."
                    )
                    return None
                pose[joint] = min(max(home + (offset.low if offset else 0), low), high)
        return pose

    def _lay_out_quantities(self) -> None:
        model = self.station.model()
        quantities = Quantities(model)
        addresses = model.jnt_qposadr[model.dof_jntid[self.robot_dofs]]
        self.joints = quantities.add(lambda scene: scene.data.qpos[addresses])
        self.positions = [self._add_place(quantities, *place) for place in self.places.items()]
        self.sensed = quantities.size
        self.checks = {check: quantities.add_check(check) for check in self._behind}
        self.approaches = []
        for body, check in self._objects.items():
            if arm := self._nearest_arm(body):
                tool = self.positions[list(self.places).index(arm.name)]
                centre = quantities.add(lambda scene, body=body: scene.data.xipos[body])  # type: ignore[misc]
                radii = model.geom_rbound[
                    model.body_weldid[model.geom_bodyid] == model.body_weldid[body]
                ]
                radius = float(radii.max(initial=0.01)) / math.sqrt(3)  # a cube's half side
                self.approaches.append(
                    Approach(tool, centre, radius, check, self._side(body, check))
                )
        self.quantities = quantities

    @staticmethod
    def _add_place(quantities: Quantities, name: str, turns: bool) -> slice:
        position = quantities.add(lambda scene: scene.pose(name)[0])
        if turns:
            quantities.add(lambda scene: to_form(scene.pose(name)[1], "6d"))
        return position

    def _side(self, body: int, check: Check) -> float:
        entry = check.entry
        if kind_of(check) != "distance":
            return 0.0
        comes_nearer = (entry.below is not None) != entry.negated
        is_subject = self.home.body_of(str(check.options["of"])) == body
        return 1.0 if comes_nearer == is_subject else -1.0

    def _dofs_of(self, devices: Iterable[Device]) -> list[int]:
        return [int(self.model.joint(j).dofadr[0]) for device in devices for j in device.joints]
