"""A fit finds what the data tell, and marks the rest as open."""

import runpy

import numpy as np
import pytest
import yaml
from paths import ROOT
from twins import AT_THE_CUBE, sweep

from robot_io import InputError
from robot_io.twin import Recording, Twin, fitting

FRICTION = "model.geom.cube.friction.0"
MASS = "mass_scale.cube"
GUESS = {FRICTION: 0.5, MASS: 1.0}
AWAY = {"cube.position": [0, 0.2, 0.0299]}


@pytest.fixture(scope="module")
def twin():
    return Twin(ROOT / "examples/twin/ram.yaml", rate=50)


def by_newton(pull, speed, steps, friction=0.3, mass=0.16):
    """A block under Coulomb's friction, worked out without MuJoCo, and seen with 1 mm of noise."""
    forces = np.zeros((steps, 3))
    forces[: steps // 2, 0] = pull
    places = [0.0]
    for force in np.repeat(forces[:, 0], 200):
        speed = max(speed + (force / mass - friction * 9.81) * 1e-4, 0)
        places.append(places[-1] + speed * 1e-4)
    track = np.outer(places[::200], [1, 0, 0]) + AWAY["cube.position"]
    return {"cube.position": np.random.default_rng(0).normal(track, 0.001)}, {"cube.force": forces}


@pytest.mark.long
def test_a_known_force_gives_friction_and_mass(twin, write):
    measured, commands = by_newton(pull=0.9, speed=0, steps=24)
    measured["cube.position"][5:7] = np.nan
    fit = twin.fit(Recording(measured, commands, AWAY), GUESS)
    assert fit.values == pytest.approx({FRICTION: 0.3, MASS: 1.6}, rel=0.05)
    assert fit.open == ()
    station = {"extends": str(ROOT / "examples/twin/ram.yaml"), "imperfections": fit.imperfections}
    fitted = Twin(write("fitted.yaml", yaml.safe_dump(station)), rate=50)
    motion = fitted.rollout(commands, start=AWAY)
    assert np.nanmax(np.abs(motion["cube.position"] - measured["cube.position"])) < 0.006


def shove(write, tmp_path, true, seed):
    imperfections = {"model": {"geom.cube.friction.0": true[0]}, "mass_scale": {"cube": true[1]}}
    base = str(ROOT / "examples/twin/ram_unknown.yaml")
    station = write("bench.yaml", yaml.safe_dump({"extends": base, "imperfections": imperfections}))
    record = runpy.run_path(str(ROOT / "examples/twin/friction_and_mass.py"))["record"]
    return record(str(tmp_path), station, seed)


# The chatter depends on every digit.
SHOVES = {
    "far from the best sample": (
        [0.24283633882273148, 1.7510802522420337],
        [0.43025947328106195, 2.5559291624798206],
        1002,
    ),
    "first seen inside the ram": (
        [0.2531926715716589, 1.163310881530051],
        [0.1337605891493049, 0.7538305830959503],
        2017,
    ),
    "the best sample tumbles": (
        [0.44172183980972907, 1.5634159838642099],
        [0.8382222253954096, 1.1389865496694005],
        2025,
    ),
}


@pytest.mark.long
@pytest.mark.parametrize(("true", "guess", "seed"), SHOVES.values(), ids=SHOVES)
def test_a_misleading_shove_gives_the_true_values(ram, write, tmp_path, true, guess, seed):
    recording = ram.read(shove(write, tmp_path, true, seed))
    fit = ram.fit(recording, dict(zip(GUESS, guess, strict=True)))
    assert fit.open == ()
    for name, value in zip(GUESS, true, strict=True):
        assert abs(fit.values[name] - value) < min(fit.uncertainty[name], 0.05 * value)


def test_a_search_that_is_cut_short_gives_no_wrong_value(twin, monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_CLOUDS", 1)
    monkeypatch.setattr(fitting, "_LONGEST_STEP", 0.1)
    measured, commands = by_newton(pull=0.9, speed=0, steps=24)
    fit = twin.fit(Recording(measured, commands, AWAY), {FRICTION: 0.28, MASS: 1.67})
    for name, value in {FRICTION: 0.3, MASS: 1.6}.items():
        assert name in fit.open or fit.values[name] == pytest.approx(value, rel=0.05)


@pytest.mark.long
def test_coasting_gives_friction_alone(twin):
    measured, _ = by_newton(pull=0, speed=0.8, steps=16)
    fit = twin.fit(Recording(measured, start=AWAY | {"cube.velocity": [0.8, 0, 0]}), GUESS)
    assert fit.values[FRICTION] == pytest.approx(0.3, rel=0.05)
    assert fit.open == (MASS,)
    assert "mass_scale" not in fit.imperfections
    assert f"{MASS}: open" in str(fit)


def test_a_recording_that_nothing_explains_leaves_all_open(twin):
    measured, _ = by_newton(pull=0, speed=0.5, steps=8)
    fit = twin.fit(
        Recording(measured, start=AWAY | {"cube.velocity": [0, 0.5, 0]}), {FRICTION: 0.5}
    )
    assert fit.open == (FRICTION,)
    assert "does not explain" in str(fit)


@pytest.mark.long
def test_an_arms_push_tells_neither(table):
    true = {"contact_friction_scale": 0.5, MASS: 1.5}
    motion = table.rollout(sweep(60), start=AT_THE_CUBE, parameters=true)
    random = np.random.default_rng(0)
    measured = {key: random.normal(motion[key], 0.001) for key in ("arm.position", "cube.position")}
    fit = table.fit(Recording(measured, sweep(60), AT_THE_CUBE), dict.fromkeys(true, 0.8))
    assert np.ptp(motion["cube.position"][:, 1]) > 0.005
    assert fit.explains
    assert set(fit.open) == set(true)


@pytest.mark.long
def test_a_push_gives_no_wrong_value_from_a_misleading_guess(table):
    """With a cube of 40% of its mass, 30% more friction explains this push about as well."""
    true = {"contact_friction_scale": 0.693891, MASS: 1.630956}
    beside = np.array([0.3, -0.29, 0.58, 1.05, 0])
    share = (1 - np.cos(np.linspace(0, np.pi, 80)))[:, None] / 2
    commands = {"arm.position": beside - share * [0.4, 0, 0, 0, 0]}
    start = AT_THE_CUBE | {"arm.position": beside}
    motion = table.rollout(commands, start=start, parameters=true)
    random = np.random.default_rng(0)
    measured = {key: random.normal(motion[key], 0.001) for key in ("arm.position", "cube.position")}
    guess = {"contact_friction_scale": 0.523, MASS: 1.737}
    fit = table.fit(Recording(measured, commands, start), guess)
    for name, value in true.items():
        assert abs(fit.values[name] - value) < fit.uncertainty[name]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"recordings": "bag"}, "twin.read"),
        ({"recordings": Recording(np.zeros((4, 3)))}, "measured: give a dict"),
        ({"recordings": Recording({}, uncertain=0.1)}, "uncertain: give a dict"),
        ({"parameters": {}}, "give a guess"),
        ({"parameters": {FRICTION: 0}}, "other than 0"),
        ({"noise": 0}, "above zero"),
        ({"noise": {"cube.velocity": 0.1}}, "nothing measured is called"),
        ({"recordings": Recording({"cube.position": np.zeros((4, 2))})}, r"must be \(4, 3\)"),
        ({"recordings": Recording({"cube.position": np.full((4, 3), np.nan)})}, "no measurement"),
    ],
)
def test_bad_input_is_named(twin, changes, message):
    arguments = {"recordings": Recording({"cube.position": np.zeros((4, 3))}), "parameters": GUESS}
    with pytest.raises(InputError, match=message):
        twin.fit(**arguments | changes)
