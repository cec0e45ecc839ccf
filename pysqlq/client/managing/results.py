"""Waiting for a job's result."""

import asyncio
import time
from typing import Any

from pysqlq.client.connections import Connections
from pysqlq.codec import to_json
from pysqlq.errors import JobFailed, JobNotFound, PysqlqError
from pysqlq.tasks.pending import InlineId
from pysqlq.tasks.registry import Registry
from pysqlq.values.durations import EXAMPLE, Seconds, in_seconds
from pysqlq.values.records import Job


class Results:
    def __init__(self, registry: Registry, connections: Connections) -> None:
        self._registry = registry
        self._connections = connections

    def wait(self, job_id: int, timeout: Seconds | None = None) -> Any:
        if isinstance(job_id, InlineId):
            return job_id.outcome()
        patience = _Patience(timeout)
        while (job := self._look(job_id)).state != "finished":
            time.sleep(patience.pause(job))
        return self._typed(job, self._registry.codec.decode(to_json(job.result)))

    async def await_result(self, job_id: int, timeout: Seconds | None = None) -> Any:
        """It holds no thread between its looks."""
        if isinstance(job_id, InlineId):
            return job_id.outcome()
        patience = _Patience(timeout)
        while (job := await self._connections.off_loop(lambda: self._look(job_id))).state != "finished":
            await asyncio.sleep(patience.pause(job))
        return self._typed(job, await self._registry.codec.adecode(to_json(job.result)))

    def _look(self, job_id: int) -> Job:
        """The job, if it has a result or may yet have one."""
        with self._connections.store() as store:
            job = store.get_job(job_id)
        if job is None:
            raise JobNotFound(f"job {job_id} is not committed, or is no longer kept")
        if job.state == "finished" and job.error:
            raise PysqlqError(job.error)
        if job.state in ("failed", "cancelled"):
            raise JobFailed(f"job {job_id} ({job.task}) {job.state}{f': {job.error}' if job.error else ''}")
        return job

    def _typed(self, job: Job, result: Any) -> Any:
        task = self._registry.find(job.task)
        return task.annotations.load_result(result) if task else result


class _Patience:
    def __init__(self, timeout: Seconds | None) -> None:
        self._timeout = in_seconds(timeout)
        if isinstance(self._timeout, str):
            raise PysqlqError(f"timeout must be a number of seconds, or {EXAMPLE}, not {timeout!r:.60}")
        self._started = time.monotonic()

    def pause(self, job: Job) -> float:
        """How long to leave the job before the next look. Raises TimeoutError."""
        waited = time.monotonic() - self._started
        if self._timeout is not None and waited >= self._timeout:
            raise TimeoutError(f"job {job.id} ({job.task}) is still {job.state} after {self._timeout:g} s")
        return min(0.002 + waited / 5, 0.25)
