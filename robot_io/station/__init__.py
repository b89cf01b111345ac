"""Private. From a YAML file to a validated station."""

import os

if os.environ.get("MUJOCO_GL"):
    try:
        import mujoco  # noqa: F401
    except Exception:  # it names an OpenGL that is not here; only cameras need one
        os.environ["MUJOCO_GL"] = "disable"
