"""One node's process: its real-time loop and its scheduling."""
