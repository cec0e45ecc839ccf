"""What an operator's changes do."""

from tests.model.reference import endings, steps

ACTIONS = {
    "retry": ("failed", "cancelled"),
    "restart": ("failed", "cancelled"),
    "cancel": ("scheduled", "ready", "blocked", "claimed"),
    "discard": ("scheduled", "ready", "blocked", "finished", "failed", "cancelled"),
    "run_now": ("scheduled",),
}  # A selection reaches jobs in these states. By their ids, some others can be changed too.


def change(model, action, jobs, who=None):
    """Returns how many of the jobs changed. That leaves out the members of a batch that change with it."""
    model.moment += 1
    changed = sum(_counts_as_changed(action, job) for job in jobs)
    # A batch's own state says which members a retry reaches, so it comes before they can reopen it.
    for job in sorted(jobs, key=lambda job: job.id):
        if action in ("retry", "restart"):
            retry(model, job, forgets=action == "restart")
        elif action == "cancel":
            cancel(model, job, who)
        else:
            {"discard": discard, "run_now": run_now}[action](model, job)
    return changed


def _counts_as_changed(action, job):
    if action == "run_now":
        return job.due_at is not None or job.is_held
    if action in ("retry", "restart") and job.is_batch and not job.ending:
        return not job.is_cancelling and any(member.ending == "failed" for member in job.members)
    return job.state in ACTIONS[action] or (action == "cancel" and job.holds_order)


def retry(model, job, forgets):
    is_midway = job.is_batch and not job.ending and not job.is_cancelling
    if not job.is_kept or not (is_midway or job.ending in ("failed", "cancelled")):
        return
    takes_all = job.ending == "cancelled"
    members = [member for member in job.members if takes_all or member.ending != "cancelled" or member.has_expired]
    if forgets:
        job.steps, job.signals, job.checkpoint = {}, {}, None
        job.progress, job.needs_workflows = None, False
    job.expires_at, job.is_expiry_set_aside, job.is_retried_by_hand = None, False, True
    endings.reopen(model, job)
    for member in members:
        retry(model, member, forgets)


def restart_from(model, jobs, name):
    jobs = [job for job in jobs if job.ending in ("failed", "cancelled") and name in job.steps]
    for job in jobs:
        if job.steps_before_checkpoint > list(job.steps).index(name):
            job.checkpoint = None
        steps.forget_from(job, name)
    return change(model, "retry", jobs)


def cancel(model, job, who=None):
    if job.cause or not job.ending or job.holds_order:
        job.cancelled_by = job.cancelled_by or who
    job.cause = None
    if job.ending and not job.holds_order:
        return
    if job.is_batch or job.holder:
        job.is_cancelling = True
    else:
        endings.end(model, job, "cancelled")
    for member in job.members:
        cancel(model, member, job.cancelled_by)


def discard(model, job):
    if not job.holder:
        endings.delete(model, job)


def run_now(model, job):
    if job.due_at is not None or job.is_held:
        if job.awaited:
            job.steps[job.awaited].due_at = model.now
        job.run_at, job.due_at, job.awaited = model.now, None, None


def matching(model, selection):
    """A ready job may show as a waiter at its gate, so no selection asks for a state in which jobs wait."""
    return [job for job in model.kept() if all(getattr(job, name) == value for name, value in selection.items())]


def clear_finished(model):
    finished = [job for job in model.kept() if job.ending == "finished"]
    for job in finished:
        endings.delete(model, job)
    return len(finished)


def clear_ended(model, states):
    def is_old(job):
        return job.ending in states and not job.holds_order

    def is_kept_by_ties(job):
        batch = job.batch if job.batch and job.batch.is_kept else None
        return (
            (job.cause and job.cause.is_kept)
            or (batch and (batch.ending != "failed" or job.ending == "failed" or job.has_expired))
            or any(each.is_kept and each.ending != "finished" and not is_old(each) for each in job.members)
        )

    cleared = 0
    for job in sorted(model.kept(), key=lambda job: job.id):
        if is_old(job) and not is_kept_by_ties(job):
            endings.delete(model, job)
            cleared += 1
    return cleared


def delete_by_hand(model, job):
    """Returns the damage that this leaves, other than to ties."""
    slots = len(job.slots)
    # On SQLite a unique key is an entry in an index, and goes with its job.
    keys = int(job.unique_key is not None and model.free_key_rows is not None)
    endings.delete(model, job)
    if not any((other.task, other.freed_key) == (job.task, job.freed_key) for other in model.kept()):
        model.drop_key_row(job.task, job.freed_key)
    return {name: found for name, found in (("unique keys", keys), ("slots", slots)) if found}
