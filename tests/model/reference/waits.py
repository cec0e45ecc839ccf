"""How waits end: by expiry, through parents and members, by turns in an order, and by time."""

from collections import Counter

from tests.model.reference import changes, debouncing, endings, steps

FRONT = (-1, -1)  # This is the place of the job that has the turn.


def follow(model, holders):
    """Does what one call does between recording and claiming. holders is as for _pass_turns."""
    for job in _expired(model):
        changes.cancel(model, job)
        job.has_expired = True
    debouncing.follow(model)
    _loosen_places(model)
    in_line = {job for job in model.kept() if job.place}
    while any(_bring_back(model, job) for job in model.kept()) or any(_move_on(model, job) for job in model.kept()):
        _loosen_places(model)
    _pass_turns(model, holders, in_line)
    debouncing.follow(model)
    steps.end_joins(model)


def settle(model, holders):
    """Goes on until nothing is left to follow. A job that a parent brings back may have expired meanwhile."""
    follow(model, holders)
    while _expired(model):
        follow(model, holders)


def _expired(model):
    waiting = [job for job in model.kept() if not job.holder and (not job.ending or job.holds_order)]
    return [job for job in waiting if job.is_late(model.now)]


def _bring_back(model, job):
    has_cause_gone = job.cause and job.cause.ending in (None, "finished")
    if has_cause_gone or (job.is_batch and job.ending and not all(member.ending for member in job.members)):
        endings.reopen(model, job)
        return True
    return False


def _move_on(model, job):
    if job.ending:
        return False
    if job.is_batch and all(member.ending for member in job.members):
        has_succeeded = all(member.ending == "finished" for member in job.members)
        endings.end(model, job, "cancelled" if job.is_cancelling else "finished" if has_succeeded else "failed")
    elif job.awaits_parents and None in job.parents:
        endings.end(model, job, "failed")
    elif job.awaits_parents and all(parent.ending for parent in job.parents):
        _decide(model, job)
    else:
        return False
    return True


def _decide(model, job):
    cause = next((parent for parent in job.parents if parent.ending != "finished"), None)
    follows_skips = job.when == "succeeded" and all(parent.is_skipped for parent in job.parents)
    if cause and job.when == "succeeded":
        endings.end(model, job, "cancelled")
        job.cause = cause if cause.is_kept else None
    elif (not cause and job.when == "failed") or follows_skips:
        job.is_skipped = True
        endings.end(model, job, "finished")
    else:
        job.awaits_parents = False
        endings.await_time(model, job)


def lines(model):
    """The jobs in each order key's line."""
    found = {}
    for job in model.kept():
        if job.place:
            found.setdefault(job.order_key, []).append(job)
    return found


def _is_ahead(job, other):
    return job.place[1] < other.place[0]


def _parents_behind(job):
    """Those that it waits for, and that may stand behind it in its own order."""
    if job.ending or not job.awaits_parents:
        return []
    in_line = [parent for parent in job.parents if parent and parent.place and parent.order_key == job.order_key]
    return [parent for parent in in_line if not _is_ahead(parent, job)]


def _loosen_places(model):
    """A job moves behind a parent that has gone to the back, at any time until that parent has ended."""
    for line in lines(model).values():
        for job in line:  # A parent has a lower id, so one pass reaches the dependents of dependents.
            if _parents_behind(job):
                job.place = job.place[0], model.moment


def _pass_turns(model, holders, were_in_line):
    """holders has the id of the job that has each key's turn in the database. It settles only what is in doubt."""
    for key, line in lines(model).items():
        holder = model.turns.get(key)
        firsts = [holder]
        if not (holder and holder.place == FRONT):
            # A free turn may pass before a parent has brought a job back.
            firsts = [job for job in line if not any(_is_ahead(other, job) for other in were_in_line & set(line))]
            firsts = sorted([job for job in firsts if not _must_give_way(job)] or firsts, key=lambda job: job.place)
        choices = [(first, job) for first in firsts for job in _handlers(first, line) or [first]]
        first, chosen = next(
            (each for each in choices if each[1].id == holders.get(key)),
            next((each for each in choices if each[0] is holder), choices[0]),
        )
        if first is not chosen:
            endings.join_order(model, first, first.enqueued_at)
        if holder and holder is not chosen:
            holder.awaits_turn = True
            endings.await_time(model, holder)
        model.turns[key], chosen.place = chosen, FRONT
        if chosen.awaits_turn:
            chosen.awaits_turn = False
            endings.await_time(model, chosen)


def _handlers(job, line):
    """The jobs in its line that may pass it, if it has failed."""
    enclosing = [job]
    while enclosing[-1].is_kept and enclosing[-1].batch:
        enclosing.append(enclosing[-1].batch)
    free = [other for other in line if job.holds_order and not (other.ending or other.awaits_parents)]
    return [other for other in free if set(other.parents) & set(enclosing)]


def _must_give_way(job):
    awaited = [parent for parent in job.parents if parent and not parent.ending]
    return bool(awaited) and set(awaited) <= set(_parents_behind(job))


def dispatch(model, most):
    due = sorted((job for job in model.kept() if job.due_at and job.due_at <= model.now), key=lambda job: job.due_at)
    for job in due[:most]:
        job.due_at = job.awaited = None
    return len(due[:most])


def overdue(model):
    """How many scheduled jobs of each queue wait only for a dispatcher."""
    return Counter(job.queue for job in model.kept() if job.state == "scheduled" and 0 < (job.due_at or 0) <= model.now)


def wait_kinds(model, job):
    """What get_wait may answer. A ready job can also be a waiter at a gate, which the model does not follow."""
    if job.waits_at == "join":
        return {"join"}
    if job.state == "blocked":
        return {
            "members" if job.is_batch else "after" if job.awaits_parents else "order" if job.awaits_turn else "signal"
        }
    if job.state == "scheduled":
        if job.is_held:
            return {"debounce"}
        if job.suspect_group or job.awaited or job.unknown_since:
            return {"suspect" if job.suspect_group else "sleep" if job.awaited else "task"}
        return {"debounce" if job.debounce_line and not job.has_started else "time"}
    if job.state != "ready":
        return {None}
    is_served = any(
        worker.serves(job.queue, job.priority) and model.is_alive(worker) and worker.understands(job)
        for worker in model.workers
    )
    at_gates = {"rate" if gate == "rated" else "limit" for gate in job.former_gates | set(job.gates)}
    return at_gates | {"pause" if job.queue in model.paused else "claim" if is_served else "worker"}
