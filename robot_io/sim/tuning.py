"""What every world that MuJoCo steps for us has in common, simulated or emulated."""

import mujoco

LONGEST_CATCH_UP = 0.25  # seconds; the rest of a longer stall is skipped
STOP_DAMPING = 2.0  # the least kd of `fallback: damp`
_FEWEST_ITERATIONS = 20


def make_implicit(model: mujoco.MjModel) -> None:
    """Damping that the model was not tuned for is stable only when it is implicit.

    That uses the solver's forces, so those must be converged. Models made for MJX iterate once.
    """
    model.opt.integrator = implicit_integrator(model)
    model.opt.iterations = max(model.opt.iterations, _FEWEST_ITERATIONS)
    model.opt.ls_iterations = max(model.opt.ls_iterations, _FEWEST_ITERATIONS)


def implicit_integrator(model: mujoco.MjModel) -> int:
    """MuJoCo takes a soft body's elasticity implicitly only with `discrete`, where it has that."""
    discrete = getattr(mujoco.mjtIntegrator, "mjINT_DISCRETE", None)
    is_elastic = model.flex_stiffness.any() or model.flex_bending.any()
    if discrete is not None and (is_elastic or model.opt.integrator == int(discrete)):
        return int(discrete)
    return int(mujoco.mjtIntegrator.mjINT_IMPLICITFAST)
