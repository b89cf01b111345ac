"""MuJoCo physics and rendering, for the simulator and the emulated world."""
