"""Writes small URDFs, and loads stations of them."""

import mujoco
import numpy as np

from robot_io.station.resolve.load import load_station

XACRO = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'


def box(size, xyz="0 0 0", tag="collision"):
    return f'<{tag}><origin xyz="{xyz}"/><geometry><box size="{size}"/></geometry></{tag}>'


def mesh(file, scale="1 1 1", tag="collision"):
    return f'<{tag}><geometry><mesh filename="{file}" scale="{scale}"/></geometry></{tag}>'


def inertial(mass=1, xyz="0 0 0", moments='ixx="0.01" iyy="0.01" izz="0.01"'):
    return f'<inertial><origin xyz="{xyz}"/><mass value="{mass}"/><inertia {moments}/></inertial>'


def link(name, *parts):
    return f'<link name="{name}">{"".join(parts)}</link>'


def joint(name, parent, child, xyz="0 0 0", axis="0 0 1", kind="revolute", more="", **limits):
    limits = {"lower": -2, "upper": 2, "velocity": 2, "effort": 50} | limits
    written = " ".join(f'{key}="{value}"' for key, value in limits.items())
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="{axis}"/><limit {written}/>{more}</joint>'
    )


def robot(*parts):
    return f'<robot name="r">\n{chr(10).join(parts)}\n</robot>\n'


def turntable(*plate, more="", **keys):
    """One joint, `turn`, which carries a link of these parts."""
    turn = joint("turn", "base", "plate", **keys)
    return robot(link("base"), link("plate", *plate or [inertial()]), turn, more)


def station_file(write, model, keys="", devices="arm: {kind: arm}", name="robot.urdf"):
    write(name, model)
    return write("station.yaml", f"model: {name}\ndevices: {{{devices}}}\n{keys}")


def load(write, model, *arguments, **keywords):
    return load_station(str(station_file(write, model, *arguments, **keywords)))


def said(station):
    return "\n".join(station.notes)


def corners(model, geom):
    """The least and the greatest x, y and z of a mesh geom, in its link's frame."""
    first = model.mesh_vertadr[model.geom_dataid[geom]]
    vertices = model.mesh_vert[first : first + model.mesh_vertnum[model.geom_dataid[geom]]]
    rotation = np.empty(9)
    mujoco.mju_quat2Mat(rotation, model.geom_quat[geom])
    points = vertices @ rotation.reshape(3, 3).T + model.geom_pos[geom]
    return np.concatenate([points.min(axis=0), points.max(axis=0)])
