import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from robot_io.geometry.rotation_forms import JUMPING, SIZES, from_form, nearest_form, to_form

FORMS = {
    "quaternion": lambda r: r.as_quat(canonical=True),
    "quaternion_wxyz": lambda r: np.roll(r.as_quat(canonical=True), 1),
    "rotation_vector": Rotation.as_rotvec,
    "euler": lambda r: r.as_euler("xyz"),
    "matrix": lambda r: r.as_matrix().ravel(),
    "6d": lambda r: np.concatenate([r.apply([1, 0, 0]), r.apply([0, 1, 0])]),
    "6d_rows": lambda r: r.as_matrix()[:2].ravel(),
}


@pytest.mark.parametrize("form", SIZES)
@given(seed=st.integers(0, 10**6))
def test_rotation_forms_agree_with_scipy(form, seed):
    rotation = Rotation.random(random_state=seed)
    values = FORMS[form](rotation)
    assert to_form(rotation.as_matrix(), form) == pytest.approx(values, abs=1e-7)
    assert from_form(values, form) == pytest.approx(rotation.as_matrix(), abs=1e-7)


@pytest.mark.parametrize("form", JUMPING)
@pytest.mark.parametrize("axis", [[1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0.8, 0, 0.6]])
def test_the_nearest_form_follows_two_turns_with_no_jump(form, axis):
    """About y, Euler angles pass exactly through gimbal lock."""
    angles = np.linspace(0, 4 * np.pi, 241)
    matrices = Rotation.from_rotvec(np.outer(angles, axis)).as_matrix()
    values = to_form(matrices[0], form)
    for matrix in matrices:
        before = values
        values = nearest_form(matrix, form, before)
        assert np.abs(values - before).max() < 0.2
        assert from_form(values, form) == pytest.approx(matrix, abs=1e-7)


def test_at_gimbal_lock_the_yaw_is_kept():
    for pitch in (np.pi / 2, -np.pi / 2):
        angles = np.array([0.3, pitch, 1.1])
        assert nearest_form(from_form(angles, "euler"), "euler", angles) == pytest.approx(angles)
