"""The thread through which a worker's jobs store their steps. Those that come together share a commit."""

import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from pysqlq.config import Settings
from pysqlq.db.sqlite_lock import is_locked_by_another_process
from pysqlq.db.url import parse_url
from pysqlq.errors import Busy, DatabaseError, JobInterrupted, JobStalled, is_outage
from pysqlq.execution.step_cache import StepCache
from pysqlq.runtime.journal import CALL_BYTES
from pysqlq.runtime.reconnecting import GaveUp, ReconnectingConnection
from pysqlq.runtime.vital_threads import VitalThreads
from pysqlq.runtime.wake_up import WakeUp
from pysqlq.store import Store
from pysqlq.values.records import Joined, Step, StepAnswer

T = TypeVar("T")
# A request is an entry to save or something to read, with the future that gets the answer.
Subject = str | Callable[[Store], Any]
Request = tuple[Subject, Future[Any]]

_TRIES = 2
_LONGEST_GATHER = 0.002


class StepWriter:
    def __init__(self, settings: Settings, process_id: int, threads: VitalThreads, give_up: Callable[[], bool]) -> None:
        self._database = ReconnectingConnection(settings, settings.database, WakeUp(), give_up)
        url = parse_url(settings.database)
        self._sqlite_file = url.database if url.dialect == "sqlite" else None
        self._process_id = process_id
        self._threads = threads
        self._give_up = give_up
        self._requests: SimpleQueue[Request] = SimpleQueue()
        self._seq = itertools.count(1)
        self._cache = StepCache()
        self._is_started = threading.Lock()  # The first request takes it for good.

    def load(self, job_id: int) -> Future[list[Step]]:
        return self._ask(lambda store: self._cache.load(store, job_id))

    def list_joined(self, job_id: int, name: str) -> Future[list[Joined]]:
        return self._ask(lambda store: store.list_joined(job_id, name))

    def save(self, entry: str) -> Future[StepAnswer]:
        return self._ask(entry)

    save_aside = save

    def _ask(self, subject: Subject) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()  # A job that is cancelled meanwhile must not withdraw it.
        self._requests.put((subject, future))
        if self._is_started.acquire(blocking=False):
            self._threads.start("pysqlq-steps", self._serve)
        return future

    def _serve(self) -> None:
        expected, seconds = 1, 0.0
        while True:
            requests = self._gather(expected, min(seconds / 2, _LONGEST_GATHER))
            for subject, future in requests:
                if callable(subject):
                    self._read(subject, future)
            started = time.monotonic()
            if saves := [(subject, future) for subject, future in requests if isinstance(subject, str)]:
                expected = len(saves) + self._save(saves)
                seconds = time.monotonic() - started

    def _gather(self, expected: int, patience: float) -> list[Request]:
        """Jobs that were just answered are often back in a moment, and a short wait saves a commit."""
        requests = [self._requests.get()]
        deadline, size = time.monotonic() + patience, len(str(requests[0][0]))
        with suppress(Empty):
            while size < CALL_BYTES // 4:  # A character may take four bytes.
                wait = deadline - time.monotonic() if len(requests) < expected else 0
                requests.append(self._requests.get(timeout=max(wait, 0)))
                size += len(str(requests[-1][0]))
        return requests

    def _read(self, action: Callable[[Store], T], future: Future[T]) -> None:
        try:
            future.set_result(self._call(action))
        except (DatabaseError, JobInterrupted) as error:
            future.set_exception(error)

    def _save(self, saves: list[tuple[str, Future[StepAnswer]]]) -> int:
        """Returns how many requests came during the call."""
        entries = [entry for entry, _ in saves]
        try:
            answers = self._call(lambda store: store.save_steps(self._process_id, next(self._seq), entries))
        except (DatabaseError, JobInterrupted) as error:
            company = len(saves) + self._requests.qsize()
            for save in saves:
                if company > 1 and isinstance(error, Busy):  # Only a job that was alone is charged.
                    save[1].set_exception(JobStalled(company))
                elif len(saves) > 1:  # One job's entry must not fail the others.
                    self._save([save])
                else:
                    save[1].set_exception(type(error)(*error.args))
            return 0
        waiting = self._requests.qsize()
        for (_, future), answer in zip(saves, answers, strict=True):
            future.set_result(answer)
        return waiting

    def _call(self, action: Callable[[Store], T]) -> T:
        """An outage is not the job's fault, so it waits for the database."""
        locked_here, tries = 0, 1 if self._sqlite_file else _TRIES
        while not self._give_up():
            try:
                return self._database.call(action, tries=tries)
            except GaveUp:
                break
            except DatabaseError as error:
                if self._sqlite_file and isinstance(error, Busy):
                    # A lock in this process may be the job's own, and then waiting would hold up every writer for ever.
                    # One look could be misled by another process's lock that has just been freed.
                    locked_here = 0 if is_locked_by_another_process(self._sqlite_file) else locked_here + 1
                    if locked_here == _TRIES:
                        cause = "on SQLite, a job must commit its writes before it stores a step"
                        raise Busy(f"{error}; {cause}") from None
                elif is_outage(error):
                    tries = _TRIES  # The connection logs and pauses only between its own tries.
                else:
                    raise
        raise JobInterrupted("its worker is shutting down")
