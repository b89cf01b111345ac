from hand_eye_session import calibrate  # noqa: F401 - a fixture
