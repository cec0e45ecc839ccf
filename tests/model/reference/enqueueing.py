"""What an enqueue adds, absorbs or refuses."""

import math

from tests.model.reference import changes, endings
from tests.model.reference.state import Job


def refuses(model, options):
    if "batch" not in options:
        return False
    batch = model.find(options["batch"])
    if not (batch and batch.is_batch and not batch.ending):
        return True
    return any(job.id in options.get("after", ()) for job in (batch, *_waiting_for(model, batch)))


def _waiting_for(model, job):
    """The jobs that can't end before this one does."""
    for other in model.kept():
        if other is job.batch or (other.awaits_parents and job in other.parents):
            yield other
            yield from _waiting_for(model, other)


def absorb(model, task, options):
    """Returns the waiting job that takes the place of this one, if there is any."""
    twin = model.key_owner(task, options.get("unique_key"))
    if twin and twin.expires_at:
        twin.expires_at = max(twin.expires_at, model.now + options["expires_in"]) if "expires_in" in options else None
    return twin


def add(model, job_id, task, args, options):
    assert job_id not in model.jobs
    model.moment += 1
    job = model.jobs[job_id] = Job(job_id, task, args, options, model.now, model.now, model.overrides, ids=[job_id])
    job.unique_key = options.get("unique_key")
    model.drop_key_row(task, job.unique_key)
    job.parents = [model.find(parent_id) for parent_id in options.get("after", ())]
    job.awaits_parents = bool(job.parents) or options.get("when") == "failed"
    job.run_at = model.now + min(options.get("wait", 0), options.get("max_wait", math.inf))
    job.expires_at = model.now + options["expires_in"] if "expires_in" in options else None
    job.enqueued_at = job.latest = model.moment
    if job.order_key:
        endings.join_order(model, job)
    endings.await_time(model, job)
    if "batch" in options:
        job.batch = model.jobs[options["batch"]]
        job.batch.members.append(job)
        if job.batch.is_cancelling:
            changes.cancel(model, job, job.batch.cancelled_by)
    return job
