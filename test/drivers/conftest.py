import pytest

pytest.register_assert_rewrite("can_arms", "controller_arms", "force_sensors", "grippers")


def pytest_itemcollected(item):
    """A conformance class lists in `long_tests` how the names of its `long` tests begin."""
    if item.name.startswith(getattr(item.cls, "long_tests", ())):
        item.add_marker(pytest.mark.long)
