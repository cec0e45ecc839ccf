"""Sending a signal to a job."""

from typing import Any

from pysqlq.client.connections import Connections
from pysqlq.codec import Codec
from pysqlq.config import values
from pysqlq.config.values import checked
from pysqlq.db.link import Link
from pysqlq.tasks.pending import InlineId, JobHandle
from pysqlq.tasks.typed import by_own_type
from pysqlq.values.records import MAX_ID, Job, JobSummary


def send_signal(
    connections: Connections, codec: Codec, job: object, name: str, payload: Any, connection: object
) -> None:
    name, encoded = checked("the signal's name", values.name, name), codec.encode(by_own_type(payload, codec))

    def job_id() -> object:
        return job.id if isinstance(job, JobHandle | Job | JobSummary) else job

    def write(link: Link | None) -> None:
        with connections.store(link) as store:
            store.signal(checked("the job's id", values.integer(1, MAX_ID), job_id()), name, encoded)

    connections.require_own(job)
    is_held_back = isinstance(job, JobHandle) and not job.has_id
    if not is_held_back and isinstance(job_id(), InlineId):  # That job has already ended.
        return
    connections.write_with(connection, write, after_commit=is_held_back)
