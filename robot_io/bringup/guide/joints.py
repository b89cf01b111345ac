"""Each joint's direction and zero: by hand where a hand can move it, and else by eye."""

from dataclasses import dataclass
from typing import Any

from robot_io.bringup.guide.bench import AGAIN, Bench, step_name
from robot_io.bringup.guide.drawing import draw
from robot_io.bringup.guide.robot_model import DEGREE, Joint, Limb, Pose
from robot_io.bringup.guide.steps import Step
from robot_io.bringup.guide.wording import Wording
from robot_io.hal.registry import driver_options
from robot_io_drivers.common.servo.driver import ServoDriver

_ASKED = 30 * DEGREE
_MIN_MOVE = 10 * DEGREE
_MAX_ZERO_ERROR = 12 * DEGREE
"""What an eye can judge."""


@dataclass
class Move:
    """What was read when a hand had moved one joint, in angles along the way that was asked."""

    own: float
    other: Joint | None
    """A joint that read far more of it."""

    @property
    def is_right(self) -> bool:
        return self.own > _MIN_MOVE and self.other is None

    @property
    def is_reversed(self) -> bool:
        return self.own < -_MIN_MOVE


class LimbByHand:
    """Checks a limb's directions and zeros. Whatever reads wrong is asked for a second time, since
    a hand errs too."""

    def __init__(self, bench: Bench, limb: Limb) -> None:
        self._bench = bench
        self._limb = limb
        self._words = Wording(bench.robot, limb)
        self._pose = bench.robot.easy_pose(limb)
        self._drawing = draw(bench.robot, limb, self._pose)
        self._at_pose: Pose = {}
        """What was read in that pose."""
        self._with_right_direction: list[Joint] = []

    def check(self) -> list[Step]:
        """Returns its two steps."""
        journal = self._bench.journal
        basis = self._bench.basis_of(self._limb.device)
        direction = step_name(self._limb, "direction")
        zero = step_name(self._limb, "zero")
        if not journal.resume(basis, direction, zero):
            with journal.step(direction, basis) as step:
                self._take_pose()
                for joint in self._limb.joints:
                    self._check_direction(joint, step)
            journal.figures[zero] = [self._drawing.html]
            with journal.step(zero, basis) as step:
                self._check_zeros(step)
        return journal.steps[-2:]

    def _take_pose(self) -> None:
        device = self._limb.device
        part = f'"{device.name}"' + (f", from {self._limb.label}," if self._limb.label else "")
        request = f"Hold {part} as in the drawing, as exactly as you can: "
        request += f"{self._words.pose(self._pose)}."
        self._bench.owner.pose(device, self._pose, request, self._drawing)
        self._at_pose = self._bench.read_joints(device)

    def _check_direction(self, joint: Joint, step: Step) -> None:
        distance = _ASKED * joint.scale
        ends = (joint.model.lower, joint.model.upper)
        way = self._bench.robot.freer_way(self._limb, joint, self._pose, distance, ends)
        move = self._ask_move(joint, way, distance)
        if not move.is_right:
            self._bench.owner.dialogue.tell("That did not read as asked. Once more, with care:")
            self._take_pose()
            move = self._ask_move(joint, way, distance)
        read = joint.show(move.own * joint.scale)
        step.measured.append({"joint": joint.name, "asked": joint.show(distance), "read": read})
        if move.own > _MIN_MOVE:
            self._with_right_direction.append(joint)
        elif move.is_reversed:
            step.problems.append(
                f"{joint.name} is reversed: it read {read} when you moved it by about "
                f"{joint.show(distance)}. {self._correct(joint, reverse=True)}"
            )
        elif move.other:
            step.problems.append(
                f"You moved {joint.name}, and {move.other.name} read it. Their motors' IDs, or "
                f"their places in the station's `joints`, are swapped. Put that right. {AGAIN}"
            )
        else:
            step.problems.append(
                f"{joint.name} read only {read} of the move. Check that its motor turns with the "
                f"joint, and that the station's port for it is this robot's. {AGAIN}"
            )

    def _ask_move(self, joint: Joint, way: int, distance: float) -> Move:
        bench = self._bench
        device = self._limb.device
        goal = {**self._pose, joint.name: self._pose[joint.name] + way * distance}
        action, _ = self._words.move(joint, way, self._pose, distance)
        request = f"From that pose, move only {self._words.name(joint)}: {action}. Hold it there."
        drawing = draw(bench.robot, self._limb, goal, joint, self._pose)
        bench.owner.pose(device, goal, request, drawing)
        now = bench.read_joints(device)
        moves = {j: j.angle(now[j.name] - self._at_pose[j.name]) for j in self._limb.joints}
        largest = max(moves, key=lambda other: abs(moves[other]))
        stands_out = abs(moves[largest]) > max(_MIN_MOVE, 2 * abs(moves[joint]))
        return Move(way * moves[joint], largest if stands_out else None)

    def _check_zeros(self, step: Step) -> None:
        suspects = [
            j.name for j in self._with_right_direction if abs(self._error(j)) > _MAX_ZERO_ERROR
        ]
        if suspects:
            names = ", ".join(suspects)
            self._bench.owner.dialogue.tell(f"Once more, with a close look at {names}:")
            self._take_pose()
        for joint in self._limb.joints:
            if joint not in self._with_right_direction:
                step.leave_open(f"{joint.name}'s zero waits until its direction is right.")
                continue
            error = self._error(joint) * joint.scale
            held = joint.show(self._pose[joint.name])
            read = joint.show(self._at_pose[joint.name])
            step.measured.append({"joint": joint.name, "held at": held, "read": read})
            if abs(error) > _MAX_ZERO_ERROR * joint.scale:
                step.problems.append(
                    f"{joint.name} has a wrong zero: it read {read} when you held it at {held}. "
                    + self._correct(joint, shift=-error)
                )

    def _error(self, joint: Joint) -> float:
        return joint.angle(self._at_pose[joint.name] - self._pose[joint.name])

    def _correct(self, joint: Joint, reverse: bool = False, shift: float = 0.0) -> str:
        """Corrects the folder's station file, if the driver has keys for that. Returns advice."""
        bench = self._bench
        device = self._limb.device
        reader = bench.reader_of(device)
        kind: Any = reader.kind
        if not issubclass(kind, ServoDriver):
            return (
                "Check that the station's model is this robot's. If so, set the joint up anew with "
                f"its maker's tools. {AGAIN}"
            )
        calibrate = f"`robot-io calibrate servos {bench.folder.station} {device.name}`"
        if joint.grips and not reverse:
            return f"Measure its travel anew, with {calibrate}. {AGAIN}"
        blocks = reader.plan.options
        own = blocks[device.name]
        has_own = own != blocks[reader.host] and joint.name in own.get("servos", {})
        holder = device.name if has_own else reader.host
        options = driver_options(kind, blocks)[holder]
        servo = options.servos.get(joint.name) or kind.Servo()
        if reverse:
            name = "sign"
            value = -servo.sign
            why = f"{joint.name} was reversed."
        else:
            name = "offset"
            value = round(servo.offset + shift, 3)
            why = f"{joint.name} had a wrong zero."
        key = ["devices", holder, "hardware", "servos", joint.name, name]
        bench.folder.set(key, value, why, [reader.host])
        corrected = (
            f"{bench.folder.station} now gives it `{name}: {value}`. Run the same command again, "
            "to check that."
        )
        if reverse:
            return corrected
        return f"{corrected} If several joints are off, make a new calibration with {calibrate}."


def check_by_eye(bench: Bench, limb: Limb) -> None:
    """For joints that hold with their power off. Their directions are seen once they move."""
    with bench.journal.step(step_name(limb, "pose, by eye")) as step:
        device = limb.device
        read = bench.read_robot()
        pose = {joint.name: read[joint.name] for joint in limb.joints}
        step.measured += [{"joint": j.name, "read": j.show(pose[j.name])} for j in limb.joints]
        drawing = draw(bench.robot, limb, read)
        bench.journal.figures[step.name] = [drawing.html]
        question = (
            f'A hand can\'t move "{device.name}", so look at it. By its readings, '
            f"{Wording(bench.robot, limb).pose(read)}. Is it so, and as in the drawing?"
        )
        if not bench.owner.sees_pose(device, pose, question, drawing):
            step.problems.append(
                f"{device.name} does not stand as it reads. Check that the station's address and "
                "model are this robot's, the order of its `joints`, how its `base` is turned and, "
                f"for a gripper, `closed_at`. {AGAIN}"
            )
