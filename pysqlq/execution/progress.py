"""Stores what a job says of its progress, a few times a second at most, while the job runs on."""

import heapq
import itertools
import threading
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from pysqlq.codec import MAX_DEPTH
from pysqlq.errors import DatabaseError, StepError
from pysqlq.execution.step_calls import StepStore, pause
from pysqlq.values.plain import to_json
from pysqlq.values.records import StepAnswer

MAX_PROGRESS_BYTES = 65536
_GAP = 0.112  # With the last write, which does not wait, that makes ten in a second.
_IDLE_THREAD_ENDS_AFTER = 5.0
_TIME_TO_STORE_WHEN_STOPPED = 1.0


class _Timer:
    """One thread serves all of a process's jobs."""

    def __init__(self) -> None:
        self._due: list[tuple[float, int, Callable[[], None]]] = []  # This is a heap.
        self._numbers = itertools.count()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def call_at(self, when: float, action: Callable[[], None]) -> None:
        with self._changed:
            heapq.heappush(self._due, (when, next(self._numbers), action))
            self._changed.notify()
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._serve, name="pysqlq-progress", daemon=True)
                self._thread.start()

    def _serve(self) -> None:
        while action := self._next():
            action()

    def _next(self) -> Callable[[], None] | None:
        with self._changed:
            while self._changed.wait_for(lambda: self._due, _IDLE_THREAD_ENDS_AFTER):
                if (left := self._due[0][0] - time.monotonic()) <= 0:
                    return heapq.heappop(self._due)[2]
                self._changed.wait(left)
            self._thread = None
            return None


_timer = _Timer()


class Reporter:
    def __init__(self, job_id: int, store: StepStore) -> None:
        self.latest = "null"
        self._job_id = job_id
        self._store = store
        self._lock = threading.Lock()
        self._is_planned = self._is_closed = False
        self._next_at = 0.0
        self._sent: tuple[str, Future[StepAnswer]] | None = None

    def set(self, value: Any) -> None:
        self.latest = _as_json(value)
        if not self._is_planned:
            self._is_planned = True
            _timer.call_at(self._next_at, self._send)

    def _send(self) -> None:
        with self._lock:
            if self._is_closed:
                return
            now = time.monotonic()
            if now < self._next_at or (self._sent and not self._sent[1].done()):
                _timer.call_at(max(self._next_at, now + _GAP / 4), self._send)
                return
            self._is_planned = False  # This comes before the value is read, so that a later one plans another write.
            if not self._is_on_its_way(text := self.latest):
                with suppress(DatabaseError):
                    answer = self._store.save_aside(self._entry(text))
                    self._sent = None if answer is None else (text, answer)
                self._next_at = time.monotonic() + _GAP

    def _is_on_its_way(self, text: str) -> bool:
        return (
            self._sent is not None
            and self._sent[0] == text
            and not (self._sent[1].done() and self._sent[1].exception())
        )

    def _entry(self, text: str) -> str:
        return to_json({"id": self._job_id, "kind": "progress", "value": text})

    async def close(self, is_stopped: Callable[[], bool], *, on_loop: bool) -> None:
        """Has the last value stored before the job's outcome is. A failure to do so must not change that outcome."""
        while not self._lock.acquire(blocking=False):
            await pause(on_loop=on_loop)
        self._is_closed = True
        self._lock.release()
        with suppress(DatabaseError):
            is_sent = self._is_on_its_way(self.latest)
            answer = self._sent[1] if self._sent and is_sent else self._store.save(self._entry(self.latest))
            deadline = time.monotonic() + _TIME_TO_STORE_WHEN_STOPPED
            while not answer.done() and not (time.monotonic() > deadline and is_stopped()):
                await pause(on_loop=True) if on_loop else futures.wait([answer], 0.1)


def _as_json(value: Any) -> str:
    try:
        text = to_json(value)
        size = len(text) if text.isascii() else len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise StepError(f"the progress must be a JSON value: {error}") from None
    if size > MAX_PROGRESS_BYTES:
        raise StepError(f"the progress is larger than {MAX_PROGRESS_BYTES} bytes as JSON")
    if size > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH and _depth(value) > MAX_DEPTH:
        raise StepError(f"the progress is nested more than {MAX_DEPTH} levels deep")
    return text


def _depth(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else None
    return 0 if inner is None else 1 + max(map(_depth, inner), default=0)
