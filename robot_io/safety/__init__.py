"""Private. What stands between every command and every driver. It does no I/O."""
