"""A command in a real terminal, and someone who types into it."""

import os
import pty
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress

from tests.support.brokers import PATIENCE, eventually

CTRL_C, CTRL_D = b"\x03", b"\x04"


def _attach(device):
    os.login_tty(device)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # tests that a shell runs in the background inherit that it is ignored


class Terminal:
    def __init__(self, command, folder, env):
        self._keyboard, device = pty.openpty()
        self._shown, self._read_until = b"", 0
        self.process = subprocess.Popen(command, cwd=folder, env=env, preexec_fn=lambda: _attach(device))
        os.close(device)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(OSError):  # Linux's end of file
            while data := os.read(self._keyboard, 4096):
                self._shown += data

    @property
    def screen(self):
        return self._shown.decode(errors="replace")

    def expect(self, text):
        """Waits for it to appear after what was last expected."""
        eventually(lambda: text in self.screen[self._read_until :] or not self._reader.is_alive(), lambda: self.screen)
        assert text in self.screen[self._read_until :], self.screen
        self._read_until = self.screen.index(text, self._read_until) + len(text)

    def press(self, key):
        os.write(self._keyboard, key)

    def answer(self, question, text=""):
        self.expect(question)
        self.expect(": ")
        self.press(f"{text}\n".encode())

    def finish(self):
        status = self.process.wait(2 * PATIENCE)
        self._reader.join(PATIENCE)
        assert "Traceback" not in self.screen, self.screen
        return status

    def close(self):
        self.process.kill()
        self.process.wait()
        self._reader.join(PATIENCE)
        os.close(self._keyboard)


@contextmanager
def terminal(command, folder, env):
    opened = Terminal(command, folder, env)
    try:
        yield opened
    finally:
        opened.close()
