"""Which jobs a join is given, and what it makes of their endings."""

import json
from collections.abc import Iterable
from typing import Any

from pysqlq.codec import MAX_BYTES, Codec
from pysqlq.errors import JobFailed, JobNotFound, PysqlqError, StepError
from pysqlq.store import batch_name
from pysqlq.tasks.pending import JobHandle, is_from
from pysqlq.values.records import Job, JobSummary, Joined, Progress, moment

MOST_JOINED = 10_000
_LARGEST_ID = 10**18 - 1


def joined_ids(name: str, jobs: object, own_id: int, url: str | None) -> tuple[list[int], bool]:
    """Also says whether one job was given, and not a list."""
    is_one = not isinstance(jobs, Iterable) or isinstance(jobs, str | bytes | dict)
    ids: list[int] = []
    for job in [jobs] if is_one else jobs:  # type: ignore[attr-defined]
        job_id = job if type(job) is int and 0 < job <= _LARGEST_ID else _id_of(name, job, url)
        if job_id == own_id > 0:
            raise StepError(f'the join "{name}" is given its own job, so it could never end')
        if len(ids) == MOST_JOINED:
            raise StepError(f'the join "{name}" is given more than {MOST_JOINED:,} jobs; join a batch of them instead')
        ids.append(job_id)
    return ids, is_one


def _id_of(name: str, job: object, url: str | None) -> int:
    if not is_from(job, url):
        raise StepError(f'the join "{name}" is given a job in another queue, which it can\'t wait for')
    if isinstance(job, JobHandle) and not job.has_id:
        raise StepError(f'the join "{name}" is given a job that is enqueued only when a transaction commits')
    job_id = job.id if isinstance(job, (JobHandle, Job, JobSummary)) else job
    if not isinstance(job_id, int) or isinstance(job_id, bool):
        raise StepError(f'the join "{name}" takes handles or ids of jobs, not a {type(job).__name__}')
    if type(job_id) is int and not 0 < job_id <= _LARGEST_ID:
        raise StepError(f'the join "{name}" takes handles or ids of jobs, not {job_id}')
    return job_id


def joined_value(name: str, jobs: list[Joined], codec: Codec, *, is_one: bool) -> str:
    """Gives the results as JSON, or raises the error of the first job that has none."""
    if lacking := [job for job in jobs if job.state != "finished" or job.error]:
        raise _error(lacking[0], len(lacking) - 1)
    results = [codec.encode(_progress(job)) if job.batch else job.result or "null" for job in jobs]
    text = results[0] if is_one else f"[{','.join(results)}]"
    if any(job.result == "" for job in jobs) or len(text.encode(errors="surrogateescape")) > MAX_BYTES:
        raise StepError(
            f'the results of the join "{name}" are larger than {MAX_BYTES} bytes; join fewer jobs at a time'
        )
    return text


def _error(job: Joined, others: int) -> PysqlqError:
    more = f" (and {others:,} more did not succeed)" if others else ""
    if job.state is None:
        return JobNotFound(f"job {job.id} is not committed, or is no longer kept{more}")
    label = f"job {job.id} ({job.task})" if job.task else f"job {job.id}"
    reason = f": {job.error.partition(chr(10))[0]}" if job.error else ""
    if job.state == "finished":
        return PysqlqError(f"{label}{reason}{more}")
    return JobFailed(f"{label} {'failed' if job.state == 'failed' else f'was {job.state}'}{reason}{more}")


def _progress(job: Joined) -> Progress:
    batch: dict[str, Any] = json.loads(job.batch or "")
    name, total = batch_name(batch["args"]), batch["total"]
    times = moment(batch["created_at"]), moment(batch["finished_at"])
    return Progress(job.id, name, "finished", total, 0, total, 0, 0, *times, json.loads(batch["meta"] or "{}"))
