"""What an enqueue adds, merges, absorbs or refuses."""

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
    job = model.jobs[job_id] = Job(job_id, task, args, {}, model.now, model.now, ids=[job_id])
    job.unique_key = options.get("unique_key")
    model.drop_key_row(task, job.unique_key)
    job.parents = [model.find(parent_id) for parent_id in options.get("after", ())]
    job.awaits_parents = bool(job.parents) or options.get("when") == "failed"
    _take_options(model, job, args, options)
    job.enqueued_at = model.moment
    if "batch" in options:
        job.batch = model.jobs[options["batch"]]
        job.batch.members.append(job)
        if job.batch.is_cancelling:
            changes.cancel(model, job)
    return job


def _take_options(model, job, args, options):
    endings.leave_order(model, job)
    job.args, job.options, job.awaits_turn = args, options, False
    job.run_at = min(model.now + options.get("wait", 0), job.created_at + options.get("max_wait", math.inf))
    job.expires_at = model.now + options["expires_in"] if "expires_in" in options else None
    model.moment += 1
    if job.order_key:
        endings.join_order(model, job)
    endings.await_time(model, job)


def debounce(model, job_id, task, args, options, stored_args):
    """stored_args has the jobs that the database has afterwards, which shows what it merged where it had the choice."""
    earlier = [
        job
        for job in model.kept()
        if job.debounce_line == (task, options["debounce_key"])
        and not (job.ending or job.merges == "never")
        and not (job.order_key and job.created_at + options["max_wait"] <= model.now)
    ]
    merged = [job for job in earlier if job.merges == "surely" or stored_args.get(job.id) in (None, args)]
    if not merged:
        return add(model, job_id, task, args, options)
    first, *others = merged
    for other in others:
        first.ids += other.ids
        first.signals = other.signals | first.signals
        endings.delete(model, other)
        for dependent in model.kept():
            dependent.parents = [first if parent is other else parent for parent in dependent.parents]
    first.ids += [job_id] * (job_id not in first.ids)
    first.suspect_group = None
    _take_options(model, first, args, options)
    return first
