"""Each joint's stiffness and damping: the trainer's where they are real, and else the user's."""

import re
from collections.abc import Mapping, Sequence

from robot_io.errors import InputError, suggest
from robot_io.policy.importers.job import Job


def gains_of(
    job: Job, joints: Sequence[str], kp: Mapping[str, float], kd: Mapping[str, float]
) -> dict[str, list[float]]:
    """`kp` and `kd`, in the order of `joints`. It asks for those that the file does not have."""
    saved = {joint: (kp[joint], kd[joint]) for joint in joints if joint in kp and joint in kd}
    found = {joint: pair for joint, pair in saved.items() if _are_gains(*pair)}
    found |= _given(job)
    if lacking := [joint for joint in joints if joint not in found]:
        named = ", ".join(lacking[:3]) + (", ..." if len(lacking) > 3 else "")
        job.ask(
            f"With what stiffness and damping were these joints trained: {named}? What is saved "
            "for them would leave them limp. See the actuators in your robot's configuration, "
            f"and add for each group: --gains 'PATTERN=KP,KD', such as '{lacking[0]}=40,2'"
        )
    pairs = [found.get(joint, (0.0, 0.0)) for joint in joints]
    return {"kp": [pair[0] for pair in pairs], "kd": [pair[1] for pair in pairs]}


def _are_gains(kp: float, kd: float) -> bool:
    """Trainers save the simulator's actuator, which is not always what computes the torque.

    Behind a PD law or a network in Python, that is a plain motor: 1 and 0 in mjlab, and 0 and 0 in
    Isaac Lab. Of mjlab's BuiltinPd, it is the velocity half, which has its damping as both.
    """
    return kp not in (0, kd) and (kp, kd) != (1, 0)


def _given(job: Job) -> dict[str, tuple[float, float]]:
    given: dict[str, tuple[float, float]] = {}
    for pattern, pair in job.gains.items():
        try:
            named = [joint for joint in job.all_joints if re.fullmatch(pattern, joint)]
        except re.error as error:
            raise InputError(f'--gains: "{pattern}" is no regular expression: {error}.') from None
        if not named:
            hint = suggest(pattern, job.all_joints)
            raise InputError(f'--gains: no joint is named like "{pattern}". {hint}')
        given |= dict.fromkeys(named, pair)
    return given
