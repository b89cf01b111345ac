"""Makes a URDF, as people have it, loadable by MuJoCo, and reads what MuJoCo ignores."""
