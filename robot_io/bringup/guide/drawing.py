"""Draws a robot's pose as SVG, from three sides. It needs no OpenGL."""

import itertools
from dataclasses import dataclass

import mujoco
import numpy as np

from robot_io.bringup.guide.robot_model import Joint, Limb, Pose, RobotModel
from robot_io.bringup.guide.wording import UP

_SIZE = 300
_MARGIN = 12
_MARKED = "#ea580c"
_OTHERS = "#94a3b8"
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_AROUND = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_RING = np.column_stack([*_AROUND, 0 * _ANGLES])
_BALL = np.vstack([np.roll(_RING, shift, axis=1) for shift in range(3)])
_MAX_VERTICES = 2000
_BONE = 0.008  # metres, for a link that has no shape


@dataclass(frozen=True)
class Drawing:
    """A pose, or one joint's move to it from `before`."""

    html: str
    """Three flat views, for a file."""
    robot: RobotModel
    link: int
    """The body that is in colour, with all that it carries."""
    pose: Pose
    joint: str
    before: Pose


def draw(
    robot: RobotModel,
    limb: Limb,
    pose: Pose,
    joint: Joint | None = None,
    before: Pose | None = None,
) -> Drawing:
    """The limb, or what `joint` carries, is in colour. Where it was `before` is dashed."""
    marked = robot.carried_by(robot.body_of(joint or limb.joints[0]))
    forward = robot.forward_of(marked[0])
    left = np.cross(UP, forward)
    root = robot.model.body_rootid[marked[0]]
    ghosts = _shapes(robot, before, marked) if before else []
    shapes = _shapes(robot, pose, np.flatnonzero(robot.model.body_rootid == root).tolist())
    views = {
        "From its right (forward →)": (forward, UP, -left),
        "From the front": (left, UP, forward),
        "From above (forward →)": (forward, left, UP),
    }
    points = np.vstack([points for _, points in shapes + ghosts])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    scale = (_SIZE - 2 * _MARGIN) / np.ptp(points, axis=0).max()
    figures = []
    for caption, (across, upward, nearer) in views.items():
        onto = scale * np.column_stack([across, -upward])
        polygons = [
            f'<polygon points="{_outline((points - centre) @ onto)}" stroke="#334155" '
            f'fill="{_MARKED if body in marked else _OTHERS}"/>'
            for body, points in sorted(shapes, key=lambda shape: shape[1].mean(axis=0) @ nearer)
        ]
        polygons += [
            f'<polygon points="{_outline((points - centre) @ onto)}" stroke="#64748b" fill="none" '
            'stroke-dasharray="3 3"/>'
            for _, points in ghosts
        ]
        box = f"{-_SIZE / 2} {-_SIZE / 2} {_SIZE} {_SIZE}"
        figures.append(
            f'<figure style="flex:1"><svg viewBox="{box}" role="img">{"".join(polygons)}</svg>'
            f"<figcaption><small>{caption}</small></figcaption></figure>"
        )
    html = f'<div style="display:flex;gap:1rem;max-width:900px">{"".join(figures)}</div>'
    return Drawing(html, robot, marked[0], pose, joint.name if joint else "", before or {})


def _outline(points: np.ndarray) -> str:
    """Their convex hull, nearly."""
    outermost = dict.fromkeys((points @ _AROUND).argmax(axis=0).tolist())
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points[list(outermost)])


def _shapes(robot: RobotModel, pose: Pose, bodies: list[int]) -> list[tuple[int, np.ndarray]]:
    """Each one's body, and points of its surface in the world."""
    model = robot.model
    data = robot.place(pose)
    shapes = []
    for body in bodies:
        geoms = np.flatnonzero(model.geom_bodyid == body).tolist()
        visible = [geom for geom in geoms if model.geom_group[geom] < 3]
        for geom in visible or geoms:
            axes = data.geom_xmat[geom].reshape(3, 3)
            shapes.append((body, _surface(model, geom) @ axes.T + data.geom_xpos[geom]))
        if not geoms:
            ends = data.xpos[[body, *np.flatnonzero(model.body_parentid == body)]]
            shapes.append((body, np.vstack([end + _BONE * _BALL for end in ends])))
    return shapes


def _surface(model: mujoco.MjModel, geom: int) -> np.ndarray:
    kind = mujoco.mjtGeom(model.geom_type[geom])
    size = model.geom_size[geom]
    if kind == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        return vertices[:: len(vertices) // _MAX_VERTICES + 1].astype(float)
    if kind == mujoco.mjtGeom.mjGEOM_SPHERE:
        return size[0] * _BALL
    if kind in (mujoco.mjtGeom.mjGEOM_CAPSULE, mujoco.mjtGeom.mjGEOM_CYLINDER):
        cap = size[0] * (_BALL if kind == mujoco.mjtGeom.mjGEOM_CAPSULE else _RING)
        return np.vstack([cap + size[1] * UP, cap - size[1] * UP])
    return size * (_BALL if kind == mujoco.mjtGeom.mjGEOM_ELLIPSOID else _CORNERS)
