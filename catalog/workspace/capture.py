"""Drains a process's output, so that it never blocks on a full pipe."""

import codecs
import os
import threading
import time
from contextlib import suppress

MAX_BYTES = 64 * 1024


class Capture:
    """Keeps the newest output of a descriptor, and closes the descriptor at its end."""

    def __init__(self, descriptor: int) -> None:
        self.ended = threading.Event()
        self.last_output = 0.0
        self._kept = bytearray()
        self._truncated = False
        self._lock = threading.Lock()
        # Incremental, since a character may straddle two takes.
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        threading.Thread(target=self._drain, args=(descriptor,), daemon=True).start()

    @property
    def pending(self) -> bool:
        return bool(self._kept)

    def take(self) -> tuple[str, bool]:
        """The text since the last take, and whether its start was dropped."""
        with self._lock:
            taken = self._decoder.decode(bytes(self._kept), self.ended.is_set()), self._truncated
            self._kept.clear()
            self._truncated = False
        return taken

    def _drain(self, descriptor: int) -> None:
        with suppress(OSError):  # A pty ends with EIO.
            while chunk := os.read(descriptor, MAX_BYTES):
                with self._lock:
                    self._kept += chunk
                    self._truncated |= len(self._kept) > MAX_BYTES
                    del self._kept[:-MAX_BYTES]
                self.last_output = time.monotonic()
        os.close(descriptor)
        self.ended.set()
