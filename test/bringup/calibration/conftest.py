from payload_rests import rest_in  # noqa: F401 - a fixture
