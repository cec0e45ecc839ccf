"""The ways in which a job ends, reopens and moves on from a wait. Every other module goes through these."""


def end(model, job, ending):
    is_holder = ending == "failed" and job.order_key and job.options.get("order_on_failure") != "continue"
    job.ending, job.due_at, job.unique_key, job.awaited = ending, None, None, None
    job.is_held = False
    if not is_holder:
        leave_order(model, job)
    if ending == "finished" and not model.settings["preserve_finished_jobs"]:
        job.is_kept = job.is_batch
    elif ending == "failed" and model.settings["destroy_failed_jobs"]:
        job.is_kept = bool(job.is_batch or is_holder)


def delete(model, job):
    """A job that had ended keeps that ending in its batch's counts and for its dependents."""
    if not job.ending:
        end(model, job, "discarded")
    leave_order(model, job)
    job.is_kept, job.holder = False, None


def reopen(model, job):
    if job.order_key and not job.holds_order:
        join_order(model, job, job.enqueued_at if job.cause and job.cause.is_kept else None)
    job.ending = job.cause = job.cancelled_by = job.suspect_group = job.unknown_since = None
    job.attempts = job.crashes = job.lone_crashes = 0
    job.is_cancelling = job.has_expired = False
    job.is_held, job.has_started = (
        bool(job.debounce_line),
        job.has_started and bool(job.has_steps or job.signals or job.progress),
    )
    if not job.awaits_parents:
        job.run_at = model.now


def join_order(model, job, moment=None):
    job.place, job.awaits_turn = (moment or model.moment,) * 2, True


def leave_order(model, job):
    if model.turns.get(job.order_key) is job:
        del model.turns[job.order_key]
    job.place = None


def await_time(model, job):
    """A job that nothing else holds back waits for its run_at."""
    is_held_back = job.ending or job.awaits_parents or job.awaits_turn or job.is_held
    job.due_at = job.run_at if job.run_at > model.now and not is_held_back else None
