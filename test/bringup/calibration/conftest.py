from hand_eye_session import calibrate  # noqa: F401 - a fixture
from payload_rests import rest_in  # noqa: F401 - a fixture
