"""Streams through iceoryx2 shared memory."""
