"""Running jobs in this process, for tests."""

import secrets
from contextlib import nullcontext, suppress

from pysqlq.client.enqueueing import Enqueueing
from pysqlq.db.link import Link
from pysqlq.errors import DatabaseError, Snooze
from pysqlq.execution.executor import Executor
from pysqlq.store import Store
from pysqlq.tasks.recurring import load_recurring

_BATCH = 1000


class WorkingOff(Enqueueing):
    def work_off(
        self,
        limit: int | None = None,
        *,
        queues: str | list[str] = "*",
        future: bool = False,
        raise_errors: bool = True,
        connection: object = None,
    ) -> int:
        """Runs due jobs, one at a time, until none is left. Returns how many ran.

        With future, each scheduled job is run once too. A job's error is recorded, then raised.
        """
        executor = Executor(self.registry, self.settings, load_recurring(self, self.registry)[1])
        process_id = secrets.randbits(53)
        link = self._link_for_work_off(connection)
        with nullcontext(Store(link)) if link else self.store() as store:
            store.publish(self.registry.declarations(self.settings))
            store.register(process_id, {"kind": "inline", "queues": [queues] if isinstance(queues, str) else queues})
            try:
                return _Run(store, executor, process_id, future).until_empty(limit, raise_errors)
            finally:
                with suppress(DatabaseError):  # a job may have broken the test's transaction
                    store.deregister(process_id)

    def _link_for_work_off(self, connection: object) -> Link | None:
        return self._link(connection)


class _Run:
    def __init__(self, store: Store, executor: Executor, process_id: int, future: bool) -> None:
        self._store = store
        self._executor = executor
        self._process_id = process_id
        self._future = future
        self._seq = 0
        self._seen: set[int] = set()

    def until_empty(self, limit: int | None, raise_errors: bool) -> int:
        ran = 0
        while ran != limit:
            self._seq += 2
            claims = self._store.work(self._process_id, self._seq, [], 1, 0)
            if not claims and not self._find_more():
                break
            for claim in claims:
                job = self._executor.job(claim)
                outcome = self._executor.run(job, self._executor.find(claim))
                self._store.work(self._process_id, self._seq + 1, [outcome], 0, 0)
                self._seen.add(claim.id)
                ran += not claim.needs_keys
                if (
                    raise_errors
                    and job.error
                    and not isinstance(job.error, Snooze)
                    and '"discarded"' not in outcome[:50]
                ):
                    raise job.error
        return ran

    def _find_more(self) -> bool:
        if self._store.dispatch(_BATCH):
            return True
        after_id = 0
        while self._future and (page := self._store.list_jobs(_BATCH, state="scheduled", low_id=after_id + 1)):
            after_id = page[-1].id
            for job in sorted(page, key=lambda job: job.run_at):
                if job.id not in self._seen:
                    self._seen.add(job.id)
                    self._store.run_now([job.id])
                    return True
        return False
