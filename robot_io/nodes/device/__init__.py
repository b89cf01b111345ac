"""The device node: one driver, and its devices' safety."""
