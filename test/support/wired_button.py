"""A stop button on a pty."""

import os
import pty
import select
import threading


class Button:
    """A serial adapter with a switch between TX and RX."""

    def __init__(self):
        self._master, self._slave = pty.openpty()
        self.port = os.ttyname(self._slave)
        self.answer = bytes
        self._plugged = True
        self._thread = threading.Thread(target=self._echo)
        self._thread.start()

    def _echo(self):
        while self._plugged:
            if select.select([self._master], [], [], 0.05)[0]:
                os.write(self._master, self.answer(os.read(self._master, 64)))
        os.close(self._master)
        os.close(self._slave)

    def unplug(self):
        self._plugged = False
        self._thread.join()
