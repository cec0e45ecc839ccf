"""Which jobs of a debounce key are merged, and which must wait for another."""

from tests.model.reference import endings, enqueueing


def enqueue(model, job_id, task, args, options):
    """Returns the job that has the arguments afterwards. SQLite answers with its id, and the servers with a new one."""
    own_id = job_id if job_id not in model.jobs else max(model.jobs) + 0.5
    job = enqueueing.add(model, own_id, task, args, options)
    job.is_held, job.due_at, job.ids = True, None, [job_id] * (own_id == job_id)
    follow(model)
    if own_id != job_id:
        assert not model.jobs.pop(own_id).is_kept
    return model.find(job_id)


def follow(model):
    """Returns whether anything changed."""
    lines = {}
    for job in model.kept():
        if job.debounce_line and not job.ending:
            lines.setdefault(job.debounce_line, []).append(job)
    before = [[job.is_held for job in line if job.is_kept] for line in lines.values()]
    for line in lines.values():
        _follow_line(model, line)
    return before != [[job.is_held for job in line if job.is_kept] for line in lines.values()]


def _follow_line(model, line):
    shares_an_order = len({job.order_key for job in line}) == 1 and line[0].order_key

    def takes_in_no_more(job):
        is_overdue = not (job.attempts or job.is_held) and job.created_at + job.options["max_wait"] <= model.now
        return shares_an_order and is_overdue

    begun = [job for job in line if job.holder or job.has_steps]
    waiting = [job for job in line if job not in begun and not takes_in_no_more(job)]
    if waiting[1:]:
        _merge(model, waiting)
    first = min((job for job in begun if not (job.is_held and job.awaits_turn)), key=_is_held, default=None)
    if first:
        _hold(model, first, False)
    if waiting:
        _hold(model, waiting[0], bool(first) and not (first.order_key and first.order_key == waiting[0].order_key))


def _is_held(job):
    return job.is_held


def _hold(model, job, is_held):
    if job.is_held != is_held:
        job.is_held, job.suspect_group = is_held, None
        endings.await_time(model, job)


def _merge(model, jobs):
    (first, *others), last = jobs, max(jobs, key=lambda job: job.latest)
    unstarted = [job.created_at for job in jobs if not job.attempts]
    first.created_at = min(unstarted, default=max(job.created_at for job in jobs))
    endings.leave_order(model, first)
    first.args, first.options, first.latest, first.expires_at = last.args, last.options, last.latest, last.expires_at
    first.run_at = min(last.run_at, first.created_at + last.options["max_wait"])
    first.attempts = first.crashes = first.lone_crashes = 0
    first.due_at = first.suspect_group = first.unknown_since = None
    first.is_held, first.has_started, first.awaits_turn = True, False, False
    if first.order_key:
        endings.join_order(model, first, first.latest)
        if any(job.is_retried_by_hand for job in jobs):  # A job that was retried with it may have got the turn by now.
            first.place = first.latest, model.moment
    first.is_retried_by_hand = last.is_retried_by_hand
    for other in others:
        first.ids += other.ids
        first.signals = other.signals | first.signals
        endings.delete(model, other)
        for dependent in model.kept():
            dependent.parents = [first if parent is other else parent for parent in dependent.parents]
            dependent.cause = first if dependent.cause is other else dependent.cause
