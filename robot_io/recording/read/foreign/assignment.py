"""Tells which measured joints each topic of commands is for."""

import numpy as np

from robot_io.errors import InputError, suggest
from robot_io.recording.read.foreign.mapping import Source, shared_start
from robot_io.recording.read.foreign.survey import Joint, Survey
from robot_io.recording.read.joint_order import order_by_fit

_FOLLOWED_WITHIN = 0.3  # rad or m, as a root mean square


class Assignment:
    """`joints` has each source's, by their names in its messages; `orders` names unnamed ones."""

    def __init__(self, survey: Survey, sources: list[Source]) -> None:
        self._survey = survey
        self.joints: dict[Source, dict[str, Joint]] = {}
        self.orders: dict[Source, tuple[str, ...]] = {}
        self.notes: list[str] = []
        commands = [source for source in sources if source.role == "commands"]
        # Those that say most come first, so that the rest can't take their joints.
        commands.sort(key=lambda s: (not (s.order or survey.commanded[s]), -self._width(s)))
        for source in commands:
            if not survey.timings[source].count:
                self.notes.append(f"{source.topic} holds no positions, so it is not used.")
            elif survey.commanded[source]:
                self._by_name(source, list(survey.commanded[source]))
            elif source.order:
                self._by_order(source)
            else:
                self._by_motion(source)

    def _width(self, source: Source) -> int:
        widths = self._survey.widths[source]
        return max(widths, key=lambda width: widths[width], default=0)

    def _is_taken(self, joint: Joint) -> bool:
        return any(joint in joints.values() for joints in self.joints.values())

    def _by_name(self, source: Source, names: list[str]) -> None:
        found = {}
        for name in names:
            joints = [
                j for j in self._survey.positions if j[1] == name and source.state in ("", j[0])
            ]
            if joints:  # two arms may have joints of the same name
                found[name] = max(
                    joints, key=lambda j: (shared_start(source.topic, j[0]), not self._is_taken(j))
                )
        unknown = ", ".join(name for name in names if name not in found)
        if not (found or source.is_guess):
            raise InputError(
                f"{source.topic} commands {unknown}, and the states have none of them."
            )
        if unknown:
            self.notes.append(f"{source.topic} also commands {unknown}, which no state has.")
        self.joints[source] = found

    def _by_order(self, source: Source) -> None:
        if len(source.order) != self._width(source):
            counts = f"{self._width(source)} numbers, and {len(source.order)} joints are named"
            raise InputError(f"{source.topic} has {counts}.")
        known = [name for _, name in self._survey.positions]
        for name in source.order:
            if name not in known and not source.state:
                raise InputError(
                    f'{source.topic}: there is no joint "{name}". {suggest(name, known)}'
                )
        self.orders[source] = source.order
        self._by_name(source, list(source.order))

    def _by_motion(self, source: Source) -> None:
        width = self._width(source)
        errors = self._survey.squared_errors(source, width)
        candidates = [joint for joint in errors if source.state in ("", joint[0])]
        parts = source.topic.split("/")
        controller = parts[-2] if len(parts) > 1 else ""
        for narrower in (
            lambda joint: not self._is_taken(joint),
            lambda joint: controller.startswith(f"{joint[1]}_"),  # as in /elbow_controller/command
        ):
            if len(fewer := list(filter(narrower, candidates))) >= width:
                candidates = fewer
        remedy = f"Name its joints, as in --commands {source.topic}:JOINT,JOINT."
        if len(candidates) < width:
            self._doubt(source, f"{source.topic} has {width} numbers, for fewer joints. {remedy}")
            return
        matrix = np.transpose([errors[joint] for joint in candidates])
        chosen = order_by_fit(matrix)
        joints = [candidates[index] for index in chosen]
        names = ", ".join(name for _, name in joints)
        miss = float(np.sqrt(matrix[range(width), chosen].max()))
        if miss <= _FOLLOWED_WITHIN:
            self.notes.append(f"{source.topic} names no joints. By their motion, it has {names}.")
        elif source.is_guess or len(candidates) > width:
            self._doubt(source, f"No joints follow {source.topic} as positions. {remedy}")
            return
        else:
            self.notes.append(
                f"{source.topic} is taken as {names}, which miss it by up to {miss:.2g} on "
                f"average. Check that it holds positions. {remedy}"
            )
        self.orders[source] = tuple(str(index) for index in range(width))
        self.joints[source] = dict(zip(self.orders[source], joints, strict=True))

    def _doubt(self, source: Source, problem: str) -> None:
        """What the user asked for is refused. What was only proposed is left out."""
        if not source.is_guess:
            raise InputError(problem)
        self.notes.append(f"{problem} It is not used.")
