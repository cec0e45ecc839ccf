"""Where work_off's jobs store their steps: on the connection that they are claimed on, one at a time."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager

from pysqlq.client.running.async_link import AsyncConnectionLink
from pysqlq.db.link import Link, T
from pysqlq.execution.step_cache import StepCache
from pysqlq.execution.step_calls import at_once
from pysqlq.store import Store
from pysqlq.values.records import Joined, Step, StepAnswer


class DirectSteps:
    def __init__(
        self, store: Store, process_id: int, other_link: Callable[[], AbstractContextManager[Link]] | None
    ) -> None:
        """other_link gives a second connection, unless the jobs are in a transaction that only the first can see."""
        self._other_link = other_link
        self._store = store
        self._process_id = process_id
        self._seq = itertools.count(1)
        self._lock = threading.Lock()  # A job may run its steps in threads of its own.
        self._uncommitted: list[str] = []
        self._cache = StepCache()

    def load(self, job_id: int) -> Future[list[Step]]:
        return self._start(lambda: self._cache.load(self._store, job_id))

    def list_joined(self, job_id: int, name: str) -> Future[list[Joined]]:
        return self._start(lambda: self._store.list_joined(job_id, name))

    def save(self, entry: str) -> Future[StepAnswer]:
        def send() -> StepAnswer:
            with self._lock:
                if not self._store.link.autocommits():
                    self._uncommitted.append(entry)
                return self._send(entry)

        return self._start(send)

    def save_aside(self, entry: str) -> Future[StepAnswer] | None:
        if self._other_link is None:
            return None
        with self._lock, self._other_link() as link:
            return at_once(Store(link).save_steps(self._process_id, next(self._seq), [entry])[0])

    def _start(self, action: Callable[[], T]) -> Future[T]:
        link = self._store.link
        return link.start(action) if isinstance(link, AsyncConnectionLink) else at_once(link.from_anywhere(action))

    def save_again(self) -> None:
        """The job shares this connection, so its own rollback may have undone steps that a worker would have kept."""
        entries, self._uncommitted = self._uncommitted, []
        for entry in entries:
            self._send(entry)

    def _send(self, entry: str) -> StepAnswer:
        return self._store.save_steps(self._process_id, next(self._seq), [entry])[0]
