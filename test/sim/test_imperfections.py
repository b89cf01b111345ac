import numpy as np
import pytest
import slider

import robot_io
from robot_io.errors import InputError
from robot_io.hal.imperfections import draw
from robot_io.recording.read.bag import Bag
from robot_io.station.resolve.load import load_station

CAMERA = "eye: {kind: camera, size: [32, 24], mount: {xyz: [-0.3, 0, 0.5]}, optional: true}"


@pytest.fixture
def start(write):
    def start(imperfections, device="", more="", **arguments):
        path = slider.station(write, f"imperfections: {imperfections}\n{more}", device=device)
        return robot_io.start(path, clock="lockstep", **arguments)

    return start


def watch(robot, device="rail", field="position", ticks=60):
    values = []
    for _ in range(ticks):
        robot.sleep(0.01)
        values.append(getattr(robot.observe()[device], field))
    return np.squeeze(values)


@pytest.fixture
def step(start):
    def step(varied, world="", **arguments):
        with start(f"{{devices: {{rail: {{{varied}}}}}, {world}}}", **arguments) as robot:
            robot.command("rail", position=0.1)
            return watch(robot)

    return step


def test_neutral_values_change_nothing(step):
    varied = "actuation_delay: 0, kp_scale: 1, backlash: 0, noise: {position: 0}, dropped: 0"
    assert np.array_equal(step(varied, "mass_scale: 1"), step(""))


@pytest.mark.parametrize("key", ["actuation_delay", "sensing_delay"])
def test_a_delay_shifts_the_motion(step, key):
    assert step(f"{key}: 0.05")[5:] == pytest.approx(step("")[:-5], abs=1e-9)


def test_a_delay_adds_to_the_identified_one(step):
    late = step("actuation_delay: 0.03", more="dynamics: {rail: {delay: 0.02}}")
    assert late[5:] == pytest.approx(step("")[:-5], abs=1e-9)


@pytest.mark.parametrize("key", ["actuation_jitter", "sensing_jitter"])
def test_jitter_goes_by_the_seed(step, key):
    one, again, other = (step(f"{key}: 0.05", seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(one, again) and not np.array_equal(one, other)
    exact = step("")
    assert (one[6:20] <= exact[6:20]).all() and (one[6:20] >= exact[:14]).all()


@pytest.mark.parametrize(
    ("varied", "world"),
    [
        ("kp_scale: 0.5", ""),
        ("kd_scale: 2", ""),
        ("damping_scale: {x: 40}", ""),
        ("armature_scale: 30", ""),
        ("torque_scale: 0.1", ""),
        ("friction: 15", ""),
        ("", "mass_scale: {carriage: 4}"),
        ("", "model: {joint.x.damping: {add: 40}}"),
    ],
)
def test_what_slows_a_joint(step, varied, world):
    assert 0 < step(varied, world)[8] < 0.8 * step("")[8]


def test_a_stronger_drive_moves_a_heavier_load_alike(step):
    more = "dynamics: {rail: {friction: 5}}"
    usual = step("", more=more)
    doubled = step("drive_scale: 2", "mass_scale: {carriage: 2}", more=more)
    assert doubled == pytest.approx(usual, abs=1e-6)
    assert step("", "mass_scale: {carriage: 2}", more=more) != pytest.approx(usual, abs=1e-3)


def test_factors_apply_to_the_identified_values(step):
    scaled = step("friction_scale: 2", more="dynamics: {rail: {friction: 5}}")
    assert np.array_equal(scaled, step("", more="dynamics: {rail: {friction: 10}}"))


def test_backlash_stops_short_by_half(start):
    with start("{devices: {rail: {backlash: 0.02}}}") as robot:
        for goal, end in ((0.1, 0.09), (0.095, 0.09), (0, 0.01)):
            robot.command("rail", position=goal)
            assert watch(robot, ticks=100)[-1] == pytest.approx(end, abs=1e-3)


def test_noise_bias_drift_resolution_and_losses(start):
    varied = """{devices: {
      rail: {noise: {position: 0.001}, bias: {position: 0.02}},
      imu: {drift: {angular_velocity: 0.5}, bias: {orientation: 0.01}, dropped: 0.3},
      puck: {resolution: {position: 0.3}}}}"""
    with start(varied) as robot:
        positions = watch(robot, ticks=400)
        frame = robot.observe()
    assert (positions.mean(), positions.std()) == pytest.approx((0.02, 0.001), abs=2e-4)
    imu = frame["imu"]
    assert imu.angular_velocity == pytest.approx([0.5 * (imu.stamp - 1)] * 3)
    assert imu.orientation[:3] == pytest.approx([0.005] * 3, abs=1e-5)
    assert 250 < imu.sequence < 310
    assert frame["puck"].position == pytest.approx([0, 0.9, 0])


def test_pushes_and_contact_friction(start):
    def slid(more):
        with start(f"{{pushes: {{puck: {{force: 3, every: 0.3}}}}, {more}}}") as robot:
            speeds = np.linalg.norm(watch(robot, "puck", "linear_velocity", 50)[:, :2], axis=1)
        assert speeds[:29].max() < 1e-3
        return speeds[-1]

    assert slid("") < 0.01
    assert slid("contact_friction_scale: 0.001") == pytest.approx(0.3, rel=0.1)


def test_starts_and_a_geom_that_grows(start):
    varied = """{model: {geom.puck.size: {scale: 3}},
      start: {joints: 0.2, bodies: {puck: {x: 0.5, z: 0.1, yaw: 1}}}}"""
    with start(varied) as robot:
        robot.sleep(0.5)
        frame = robot.observe()
    assert frame["rail"].position == pytest.approx([0.2])
    assert frame["puck"].position == pytest.approx([0.5, 1, 0.15], abs=1e-3)
    assert frame["puck"].orientation == pytest.approx([0, 0, np.sin(0.5), np.cos(0.5)], abs=1e-3)


def test_what_a_camera_sees(start):
    def image_with(varied):
        with start(varied, CAMERA) as robot:
            return robot.observe()["eye"].image.astype(int)

    def column(image):
        return np.nonzero(image[..., 2] > image[..., 0] + 10)[1].mean()

    plain = image_with("{}")
    assert image_with("{lighting: 0.5}").sum() == pytest.approx(plain.sum() / 2, rel=0.1)
    assert (image_with("{colours: {carriage: 0.3}}")[12, 16] > plain[12, 16] + 20).all()
    assert column(image_with("{devices: {eye: {pose: {yaw: 0.2}}}}")) > column(plain) + 3
    assert column(image_with("{devices: {eye: {pose: {y: -0.05}}}}")) < column(plain) - 2
    assert 3 < (image_with("{devices: {eye: {noise: {image: 5}}}}") - plain).std() < 6


def test_each_episode_has_its_own_draw_in_its_bag(start, tmp_path):
    varied = "{devices: {rail: {bias: {position: [0, 1]}, torque_scale: [0.1, 0.5]}}}"
    seen = []
    with start(varied, record=tmp_path / "bags", seed=7) as robot:
        for _ in range(3):
            robot.start_episode()
            robot.command("rail", position=1)
            effort = watch(robot, field="effort", ticks=3)[-1]
            robot.command("rail", position=0)
            robot.sleep(1)
            seen.append((robot.observe()["rail"].position[0], effort))
            with Bag(robot.stop_episode()) as bag:
                drawn = bag.metadata["imperfections"]
            bias = drawn["devices.rail.bias.position.x"]
            scale = drawn["devices.rail.torque_scale.x"]
            assert seen[-1] == pytest.approx((bias, 50 * scale), abs=1e-3)
    assert len({round(bias, 2) for bias, _ in seen}) == 3


def test_a_new_variation_leaves_the_others_draws(write):
    write("ranges.yaml", "mass_scale: [0.5, 2]\nlighting: [0, 1]")
    few, more = (
        draw(load_station(str(slider.station(write, f"imperfections: {given}"))).imperfections, 3)
        for given in ("{mass_scale: [0.5, 2]}", "ranges.yaml")
    )
    assert few.items() < more.items() and len(set(few.values())) == 2


def test_only_the_models_reach_an_emulated_world(write):
    text = "extends: so101\nimperfections: {mass_scale: {cube: 2}, devices: {arm: {backlash: 0.1}}}"
    station = load_station(str(write("a.yaml", text)), {"": "emulated"})
    assert list(station.imperfections) == ["mass_scale.cube"]
    assert any("devices.arm.backlash" in note for note in station.notes)


@pytest.mark.parametrize(
    ("varied", "words"),
    [
        ("{devices: {rial: {}}}", 'Did you mean "rail"'),
        ("{devices: {rail: {actuation_dealy: 0}}}", 'Did you mean "actuation_delay"'),
        ("{devices: {rail: {actuation_delay: 20}}}", "from 0 to 0.9"),
        ("{devices: {rail: {kp_scale: [2, 1]}}}", "low end"),
        ("{devices: {rail: {kp_scale: .nan}}}", "from 0 to 100"),
        ("{devices: {rail: {kp_scale: {y: 1}}}}", 'no joint "y"'),
        ("{devices: {imu: {backlash: 1}}}", "unknown key"),
        ("{devices: {imu: {noise: {force: 1}}}}", 'measures no "force"'),
        ("{mass_scale: {pukc: 2}}", 'Did you mean "puck"'),
        ("{lighting: '0,5'}", "with a point"),
        ("{model: {geom.floor.fricton: 1}}", 'Did you mean "friction"'),
        ("{model: {geom.floor.friction.3: 1}}", "3 values"),
        ("{model: {geom.floor.friction: {times: 1}}}", "Choose from: set, scale, add"),
        ("{model: {option.timestep: 1}}", "can't vary"),
        ("{model: {geom: 1}}", "KIND.NAME.ATTRIBUTE"),
        ("[1]", "mapping"),
        ("nowhere.yaml", "there is no file"),
    ],
)
def test_mistakes(start, varied, words):
    with pytest.raises(InputError, match=r"slider.yaml:\d+: imperfections") as error:
        start(varied)
    assert words in str(error.value)
