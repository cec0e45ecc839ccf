"""A worker's outcomes, in shared memory until the database has them. If the worker dies, its supervisor records them.

There are two files of lines. Jobs add to the open one while the other, which is sealed, is sent. Then they swap.
Each change is made in an order that leaves the journal readable, at whatever point the worker dies.
"""

import mmap
import os
import threading
from collections.abc import Iterator
from typing import NamedTuple

from pysqlq.runtime.shared_state import SharedState

_USUAL_FILE_SIZE = 2**18
_LARGEST_KEPT_FILE = 2**23
# A call of this size, plus one of the largest outcomes, still fits MySQL's packet.
CALL_BYTES = 1_000_000
_CROWDED_BYTES = 4 * CALL_BYTES


class Journal:
    """The worker's side. Any thread may add to it, and one takes from it."""

    def __init__(self, shared: SharedState) -> None:
        self._shared = shared
        self._lengths = shared.journal_lengths
        self._files = [self._sized(index, _USUAL_FILE_SIZE) for index in range(2)]
        self._open = self._end = 0
        self._lock = threading.Lock()
        self._has_room = threading.Event()
        self._has_room.set()
        self.is_crowded = False

    def _sized(self, index: int, size: int) -> mmap.mmap:
        os.ftruncate(self._shared.descriptors[1 + index], size)
        return mmap.mmap(self._shared.descriptors[1 + index], size)

    def add(self, outcome: str) -> None:
        line = f"{outcome}\n".encode(errors="surrogatepass")
        with self._lock:
            index, start = self._open, self._end
            end = start + len(line)
            if end > _USUAL_FILE_SIZE:
                self._make_room(end)
            self._files[index][start:end] = line
            self._lengths[index] = self._end = end

    def _make_room(self, end: int) -> None:
        if end > len(self._files[self._open]):
            self._files[self._open] = self._sized(self._open, 2 * end)
        if end > _CROWDED_BYTES:
            self.is_crowded = True
            self._has_room.clear()

    def wait_for_room(self) -> None:
        """Large results come faster than the database takes them, so no job should start while it is crowded."""
        self._has_room.wait()

    def untaken_bytes(self) -> int:
        return int(sum(self._lengths) - self._shared.journal_taken)

    def take(self) -> list[str]:
        """The outcomes for one call. Call `confirm` once the database has them."""
        shared = self._shared
        if shared.journal_taken == self._lengths[1 - self._open]:
            self._swap()
        sealed, start, end = self._files[1 - self._open], int(shared.journal_taken), int(self._lengths[1 - self._open])
        if end - start > CALL_BYTES:
            end = sealed.find(b"\n", start + CALL_BYTES) + 1
        outcomes = _lines(sealed[start:end])
        shared.journal_taken = end
        return outcomes

    def confirm(self) -> None:
        self._shared.journal_recorded = self._shared.journal_taken
        if self.is_crowded:
            with self._lock:
                if self.untaken_bytes() <= CALL_BYTES:
                    self.is_crowded = False
                    self._has_room.set()

    def _swap(self) -> None:
        emptied = 1 - self._open
        self._lengths[emptied] = 0
        self._shared.journal_taken = self._shared.journal_recorded = 0
        if len(self._files[emptied]) > _LARGEST_KEPT_FILE:
            self._files[emptied] = self._sized(emptied, _USUAL_FILE_SIZE)
        with self._lock:
            self._shared.journal_open_file = self._open = emptied
            self._end = 0


class Leftovers(NamedTuple):
    """What the journal of a worker that has ended still holds."""

    sent: list[str]  # These were in the call numbered seq, which may or may not have taken effect.
    seq: int
    unsent: list[str]


def read_leftovers(shared: SharedState) -> Leftovers:
    def read(index: int) -> bytes:
        return os.pread(shared.descriptors[1 + index], int(shared.journal_lengths[index]), 0)

    open_file, recorded, taken = int(shared.journal_open_file), int(shared.journal_recorded), int(shared.journal_taken)
    sealed = read(1 - open_file)
    return Leftovers(_lines(sealed[recorded:taken]), int(shared.seq), _lines(sealed[taken:]) + _lines(read(open_file)))


def in_calls(outcomes: list[str]) -> Iterator[list[str]]:
    call: list[str] = []
    size = 0
    for outcome in outcomes:
        call.append(outcome)
        size += len(outcome)
        if size >= CALL_BYTES:
            yield call
            call, size = [], 0
    if call:
        yield call


def _lines(data: bytes) -> list[str]:
    return data.decode(errors="surrogatepass").split("\n")[:-1]
