"""Running thinctl at a pseudo-terminal."""
import fcntl
import os
import signal
import struct
import termios

from box import CONFIG, THINCTL, wait_until


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Terminal:
    def __init__(self, box, *words, program=(THINCTL, "-c", CONFIG), columns=80, rows=24,
                 **options):
        self.fd, self.device = os.openpty()
        os.set_blocking(self.fd, False)
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.modes = termios.tcgetattr(self.device)
        self.bytes = b""
        self.answered = 0
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        self.process = box.spawn(*program, *words, **{**streams, **options},
                                 env={"TERM": "xterm", **os.environ}, start_new_session=True,
                                 preexec_fn=take_terminal)

    @property
    def text(self):
        """All that has been written to it."""
        try:
            while True:
                self.bytes += os.read(self.fd, 65536)
        except OSError:
            return self.bytes.decode(errors="replace")

    def expect(self, text):
        wait_until(lambda: text in self.text[self.answered:] or self.process.poll() is not None)
        assert text in self.text[self.answered:], self.text

    def answer(self, prompt, keys):
        self.expect(prompt)
        self.answered = len(self.text)
        os.write(self.fd, keys.encode())

    def finish(self):
        """The exit status, once it has left the terminal as it found it."""
        wait_until(lambda: self.text is not None and self.process.poll() is not None)
        assert self.text is not None and termios.tcgetattr(self.device) == self.modes
        return self.process.returncode
