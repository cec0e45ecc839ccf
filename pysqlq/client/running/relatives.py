"""What a running job is told of its parents and its batch."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from pysqlq.codec import Codec
from pysqlq.errors import JobNotFound, PysqlqError
from pysqlq.store import Store
from pysqlq.tasks.batch import Batch
from pysqlq.values.records import BATCH_TASK, Input, Progress

GetBatch = Callable[[int, object], Batch]


class StoredRelatives:
    def __init__(
        self,
        codec: Codec,
        get_batch: GetBatch,
        store: Callable[[], AbstractContextManager[Store]],
        connection: object = None,
    ) -> None:
        """connection is the one on which a job adds to its batch, unless it gives another."""
        self._codec = codec
        self._get_batch = get_batch
        self._store = store
        self._connection = connection
        self._read_early: dict[int, tuple[list[Input | Progress], int | None]] = {}

    def read_early(self, job_id: int) -> None:
        """For the next job, if it will run where the store can't be used."""
        self._read_early = {job_id: (self._inputs(job_id), self._batch_id(job_id))}

    def inputs(self, job_id: int) -> list[Any]:
        rows = self._read_early[job_id][0] if job_id in self._read_early else self._inputs(job_id)
        return list(map(self._result, rows))

    def batch(self, job_id: int) -> Batch | None:
        batch_id = self._read_early[job_id][1] if job_id in self._read_early else self._batch_id(job_id)
        return None if batch_id is None else self._get_batch(batch_id, self._connection)

    def _inputs(self, job_id: int) -> list[Input | Progress]:
        with self._store() as store:
            parents = store.list_inputs(job_id)
            # A batch has no result, so most jobs that read their inputs need not look for one.
            related = store.list_related(job_id, len(parents)) if any(each.result is None for each in parents) else []
            batch_ids = {each.id for each in related if each.relation == "parent" and each.task == BATCH_TASK}
            batches = {batch_id: store.get_progress(batch_id) for batch_id in batch_ids}
        return [batches.get(parent.id) or parent for parent in parents]

    def _batch_id(self, job_id: int) -> int | None:
        with self._store() as store:
            return next((batch.id for batch in store.list_related(job_id, 0)), None)

    def _result(self, parent: Input | Progress) -> Any:
        if isinstance(parent, Progress):
            return parent
        if parent.state is None:
            raise JobNotFound(f"job {parent.id} is no longer kept, so its result is lost")
        if parent.error:
            raise PysqlqError(f"job {parent.id}: {parent.error}")
        return None if parent.result is None else self._codec.decode(parent.result)
