"""Running jobs in this process, for tests."""

import json
import secrets
from contextlib import nullcontext, suppress

from pysqlq.client.parts import Parts
from pysqlq.errors import DatabaseError
from pysqlq.execution.executor import Executor
from pysqlq.store import Store
from pysqlq.tasks.recurring import load_recurring

_PAGE_SIZE = 1000


def work_off(
    parts: Parts, limit: int | None, queues: list[str], future: bool, raise_errors: bool, connection: object
) -> int:
    registry, connections = parts.registry, parts.connections
    executor = Executor(registry, connections.settings, load_recurring(parts.enqueuer, registry)[1])
    process_id = secrets.randbits(53)
    link = connections.work_off_link(connection)
    with nullcontext(Store(link)) if link else connections.store() as store:
        store.publish(parts.publisher.rules())
        store.register(process_id, {"kind": "inline", "queues": queues})
        try:
            return _Run(store, executor, process_id, future).until_empty(limit, raise_errors)
        finally:
            with suppress(DatabaseError):  # A job may have broken the test's transaction.
                store.deregister(process_id)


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
                if raise_errors and job.error and json.loads(outcome)["outcome"] not in ("snoozed", "discarded"):
                    raise job.error
        return ran

    def _find_more(self) -> bool:
        if self._store.dispatch(_PAGE_SIZE):
            return True
        after_id = 0
        while self._future and (page := self._store.list_jobs(_PAGE_SIZE, state="scheduled", low_id=after_id + 1)):
            after_id = page[-1].id
            for job in sorted(page, key=lambda job: job.run_at):
                if job.id not in self._seen:
                    self._seen.add(job.id)
                    self._store.run_now([job.id])
                    return True
        return False
