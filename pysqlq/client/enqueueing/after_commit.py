"""Jobs that are stored only once the application's transaction has committed, on the client's own connection."""

import json
from collections.abc import Iterable
from typing import Any

from pysqlq.client.connections import Connections
from pysqlq.client.enqueueing.groups import options_text
from pysqlq.client.enqueueing.writer import Writer
from pysqlq.tasks.pending import JobHandle, PendingJob, ResultSource
from pysqlq.tasks.registry import Registry

# No job has this id, so the database fails a job whose parent's savepoint was rolled back, and says why.
_ROLLED_BACK_ID = 10**18 - 1


class AfterCommit:
    def __init__(self, registry: Registry, connections: Connections, results: ResultSource, writer: Writer) -> None:
        self._registry = registry
        self._connections = connections
        self._results = results
        self._writer = writer

    def takes(self, job: PendingJob) -> bool:
        connections = self._connections
        if (connections.queue_is_elsewhere() and not connections.is_confined) or job.has_handles():
            return True
        # A member goes as its batch does.
        task = None if "batch" in job.options else self._registry.tasks.get(job.task)
        default = connections.settings.enqueue_after_transaction_commit
        return bool(task.options.get("enqueue_after_transaction_commit", default) if task else default)

    def hold(self, jobs: Iterable[PendingJob], connection: object) -> list[JobHandle[Any]]:
        """The handles get their ids after the commit."""
        on_commit, held = self._connections.commit_watcher(connection), list(map(_snapshot, jobs))
        handles: list[JobHandle[Any]] = [JobHandle(self._results) for _ in held]

        def write() -> None:
            jobs = [job.with_ids(missing=_ROLLED_BACK_ID) for job in held]
            if len(jobs) == 1:
                handles[0].enqueued_as(*self._writer.write_one(jobs[0], None))
                return
            for handle, job_id in zip(handles, self._writer.write_all(jobs, None), strict=True):
                handle.enqueued_as(job_id)

        on_commit(write)
        return handles


def _snapshot(job: PendingJob) -> PendingJob:
    """A checked copy for after the commit, as the caller may change the options meanwhile."""
    ties = {name: job.options[name] for name in ("after", "batch") if name in job.options}
    rest = options_text(job.task, {name: value for name, value in job.options.items() if name not in ties})
    options_text(job.task, [tie for tie in job.ties() if not isinstance(tie, JobHandle)])
    return job.with_options(**json.loads(rest or "{}"), **ties)
