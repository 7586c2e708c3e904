"""JSON Lines on standard output, from a thread, so that a stalled reader stalls no call."""

import queue
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

_BACKLOG = 10_000
_CLOSING_SECONDS = 2


class JsonLog:
    def __init__(self, on_drop: Callable[[], None]) -> None:
        self._on_drop = on_drop
        self._lines: queue.Queue[bytes] = queue.Queue(_BACKLOG)
        self._thread = threading.Thread(target=self._write_all, name="log", daemon=True)
        self._thread.start()

    def write(self, record: bytes) -> None:
        try:
            self._lines.put_nowait(record)
        except queue.Full:
            self._on_drop()

    def close(self) -> None:
        self.write(b"")
        self._thread.join(_CLOSING_SECONDS)

    def _write_all(self) -> None:
        # Not through sys.stdout, whose lock a stalled write would hold at exit.
        with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as output:
            while line := self._lines.get():
                output.write(line + b"\n")
                output.flush()
