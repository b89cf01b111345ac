"""A LeRobot plugin: a teleoperator that turns a UR5e's base to 0.3 rad, in steps of 0.02."""

from dataclasses import dataclass

from lerobot.teleoperators import Teleoperator, TeleoperatorConfig

HOME = {
    "shoulder_pan_joint.pos": 0.0,
    "shoulder_lift_joint.pos": -1.5708,
    "elbow_joint.pos": 1.5708,
    "wrist_1_joint.pos": -1.5708,
    "wrist_2_joint.pos": -1.5708,
    "wrist_3_joint.pos": 0.0,
    "gripper.pos": 0.04,
}


@TeleoperatorConfig.register_subclass("wave")
@dataclass(kw_only=True)
class WaveConfig(TeleoperatorConfig):
    pass


class Wave(Teleoperator):
    config_class = WaveConfig
    name = "wave"
    action_features = dict.fromkeys(HOME, float)
    feedback_features = {}  # noqa: RUF012
    is_connected = True
    is_calibrated = True
    _steps = 0

    def get_action(self):
        self._steps += 1
        return HOME | {"shoulder_pan_joint.pos": min(0.02 * self._steps, 0.3)}

    def _nothing(self, *_, **__):
        pass

    connect = calibrate = configure = send_feedback = disconnect = _nothing
