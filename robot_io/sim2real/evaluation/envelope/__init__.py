"""How much delay, friction, mass and camera error a finished policy bears."""
