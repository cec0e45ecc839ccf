"""Waiting for a job's result, and watching it on its way."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from typing import Any

from pysqlq.client.connections import Connections
from pysqlq.client.managing.jams import JamGuard
from pysqlq.errors import JobFailed, JobNotFound, PysqlqError
from pysqlq.tasks.pending import InlineId
from pysqlq.tasks.registry import Registry
from pysqlq.values.durations import EXAMPLE, Seconds, in_seconds
from pysqlq.values.plain import to_json
from pysqlq.values.records import MAX_ID, UNENDED, Job

_WATCH_EVERY = 0.04


class Results:
    def __init__(self, registry: Registry, connections: Connections) -> None:
        self._registry = registry
        self._connections = connections

    @property
    def origin(self) -> str | None:
        return self._connections.url

    def wait(self, job_id: int, timeout: Seconds | None = None, origin: str | None = None) -> Any:
        if isinstance(job_id, InlineId):
            return job_id.outcome()
        with closing(_Watcher(self._connections, job_id, timeout, origin, blocks=True)) as watcher:
            while not watcher.look():
                time.sleep(watcher.pause())
        job = _succeeded(watcher.job)
        with self._connections.along(watcher.route):  # A handle in the result is of the same queue.
            return self._typed(job, self._registry.codec.decode(to_json(job.result)))

    async def await_result(self, job_id: int, timeout: Seconds | None = None, origin: str | None = None) -> Any:
        """It holds no thread between its looks."""
        if isinstance(job_id, InlineId):
            return job_id.outcome()
        with closing(_Watcher(self._connections, job_id, timeout, origin, blocks=False)) as watcher:
            while not await self._connections.off_loop(watcher.look):
                await asyncio.sleep(watcher.pause())
        job = _succeeded(watcher.job)
        with self._connections.along(watcher.route):
            return self._typed(job, await self._registry.codec.adecode(to_json(job.result)))

    def watch(self, job_id: int, timeout: Seconds | None = None, origin: str | None = None) -> Iterator[Job]:
        if isinstance(job_id, InlineId):
            yield job_id.as_ended()
            return
        with closing(_Watcher(self._connections, job_id, timeout, origin, blocks=True)) as watcher:
            while not watcher.look(for_progress=True):
                yield from watcher.news()
                time.sleep(min(watcher.pause(), _WATCH_EVERY))
        yield watcher.job

    async def awatch(
        self, job_id: int, timeout: Seconds | None = None, origin: str | None = None
    ) -> AsyncIterator[Job]:
        if isinstance(job_id, InlineId):
            yield job_id.as_ended()
            return
        with closing(_Watcher(self._connections, job_id, timeout, origin, blocks=False)) as watcher:
            while not await self._connections.off_loop(lambda: watcher.look(for_progress=True)):
                for job in watcher.news():
                    yield job
                await asyncio.sleep(min(watcher.pause(), _WATCH_EVERY))
        yield watcher.job

    def _typed(self, job: Job, result: Any) -> Any:
        task = self._registry.find(job.task)
        return task.annotations.load_result(result) if task else result


def _succeeded(job: Job) -> Job:
    if job.state == "finished" and job.error:
        raise PysqlqError(job.error)
    if job.state != "finished":
        raise JobFailed(f"job {job.id} ({job.task}) {job.state}{f': {job.error}' if job.error else ''}")
    return job


class _Watcher:
    """It reads the whole job only when something has changed, since the arguments may be large."""

    job: Job

    def __init__(
        self, connections: Connections, job_id: int, timeout: Seconds | None, origin: str | None, *, blocks: bool
    ) -> None:
        self._timeout = in_seconds(timeout)
        if isinstance(self._timeout, str):
            raise PysqlqError(f"timeout must be a number of seconds, or {EXAMPLE}, not {timeout!r:.60}")
        self._connections = connections
        self.route = connections.route_to(origin)
        self._job_id = job_id
        self._started = time.monotonic()
        self._guard = JamGuard(connections, blocks=blocks, has_timeout=timeout is not None)
        self._seen: tuple[str, str | None] | None = None
        self._told: tuple[str, str] | None = None

    def close(self) -> None:
        self._guard.close()

    def look(self, *, for_progress: bool = False) -> bool:
        """Says whether the job has ended."""
        with self._connections.along(self.route):
            return self._look(for_progress)

    def _look(self, for_progress: bool) -> bool:
        with self._connections.store() as store:
            seen = store.get_state(self._job_id) if self._seen else None
            if not (seen and self._seen and (seen == self._seen or (seen[0] == self._seen[0] and not for_progress))):
                job = store.get_job(self._job_id) if 0 < self._job_id <= MAX_ID else None
                if job is None:
                    raise JobNotFound(f"job {self._job_id} is not committed, or is no longer kept")
                self.job, self._seen = job, (job.state, seen[1] if seen else None)
        if self.job.state not in UNENDED:
            return True
        self._guard.check(self.job.id)
        return False

    def news(self) -> list[Job]:
        told, self._told = self._told, (self.job.state, repr(self.job.progress))
        return [] if told == self._told else [self.job]

    def pause(self) -> float:
        """How long to leave the job before the next look. Raises TimeoutError."""
        job, waited = self.job, time.monotonic() - self._started
        if self._timeout is not None and waited >= self._timeout:
            raise TimeoutError(f"job {job.id} ({job.task}) is still {job.state} after {self._timeout:g} s")
        return min(0.002 + waited / 5, 0.25)
