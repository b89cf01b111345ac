"""When a controller is told to pulse."""

from headsets import UP, headset, station

from robot_io.nodes.console.xr.feedback import Feedback


def test_it_pulses_while_a_filter_holds_the_arm_back_and_not_in_free_motion(tmp_path):
    with station(tmp_path, "ur5e") as robot, headset("fed", robot) as xr:
        feedback = Feedback("xr", xr.console.station, xr.console.bus)
        xr.squeeze(xr.right)
        pulses = []
        for shift in (0.02, -0.8):  # and then into the table
            xr.move(xr.right, shift * UP, seconds=0.3 + 2 * abs(shift))
            pulses.append(feedback.view({"gripper": {}}, round(xr.now * 1e9))["pulse"])
        assert pulses == ["", "held_back"]
