import pytest

pytest.register_assert_rewrite("can_arms", "controller_arms", "force_sensors", "grippers")
