"""Stores handles and a batch's Progress as other values are stored, so that a step or a join can give them."""

import dataclasses
from typing import Any
from weakref import WeakValueDictionary

from pysqlq.client.enqueueing.batches import Batches
from pysqlq.errors import ArgumentError
from pysqlq.tasks.batch import Batch
from pysqlq.tasks.pending import ELSEWHERE, InlineId, JobHandle, is_from
from pysqlq.values.records import Progress


def register_own_types(batches: Batches) -> None:
    codec, results = batches.enqueuer.codec, batches.enqueuer.results
    # A job that ran inline is nothing but its handle, which is still there when the step's value is read back.
    inline: WeakValueDictionary[int, JobHandle[Any]] = WeakValueDictionary()

    def dump(handle: JobHandle[Any]) -> Any:
        if not handle.has_id:
            raise ArgumentError("its job is enqueued only when a transaction commits, so commit that first")
        if isinstance(handle.id, InlineId):
            inline[id(handle)] = handle
            return {"inline": id(handle)}
        if not is_from(handle, results.origin):  # A step that gives it has had its effect, so it is not refused here.
            return {"id": handle.id, "elsewhere": True}
        return {"id": handle.id, "absorbed": True} if handle.absorbed else handle.id

    def load_job(stored: Any) -> JobHandle[Any] | None:
        if not isinstance(stored, dict):
            return JobHandle(results, stored)
        if "inline" in stored:
            return inline.get(stored["inline"])
        handle: JobHandle[Any] = JobHandle(results, stored["id"], absorbed="absorbed" in stored)
        handle.origin = ELSEWHERE if "elsewhere" in stored else handle.origin
        return handle

    def load_batch(stored: Any) -> JobHandle[Any] | None:
        return load_job(stored) if isinstance(stored, dict) else batches.get(stored)

    codec.register(JobHandle, "pysqlq.job", dump, load_job, may_block=False)
    codec.register(Batch, "pysqlq.batch", dump, load_batch, may_block=False)
    codec.register(Progress, "pysqlq.progress", _fields, lambda stored: Progress(**stored), may_block=False)


def _fields(progress: Progress) -> dict[str, Any]:
    return {field.name: getattr(progress, field.name) for field in dataclasses.fields(progress)}
