"""Which jobs a call for work may claim.

The model has no waiters: a job can be claimed if its gates have room. Mostly that leaves one right answer. `_may_lag`
and `_next_in_turn` say where the database has a choice.
"""

from dataclasses import dataclass

from tests.model.reference import outcomes
from tests.model.reference.state import RatePlace, Worker

RESERVED_SECONDS = 3


@dataclass
class Call:
    worker: Worker
    idle: int
    ahead: int
    options: dict  # These are what work_on takes.
    were_ready: set  # These jobs were ready before the call.
    freed_gates: set  # Its successes held places at these.


def claim(model, call, claimed):
    """Checks the jobs that the database has claimed, which are in the order that it gave, and starts them."""
    worker = call.worker
    if call.idle and worker.suspects != "never":
        suspects = _claim_suspects(model, call)
        if suspects:  # They all start at once, so their order means nothing.
            assert set(claimed) == set(suspects)
            return
    if worker.suspects == "only" or any(job.suspect_group for job in model.held_by(worker)):
        assert claimed == []
    else:
        _claim_ready(model, call, claimed)


def needs_a_spare(model, worker):
    return worker.suspects == "never" and any(job.waits_as_suspect for job in _served(model, worker))


def _served(model, worker):
    return [job for job in model.kept() if worker.serves(job.queue, job.priority) and job.queue not in model.paused]


def _offered(model, call):
    only, others = call.options.get("only"), call.options.get("except", ())
    return [
        job
        for job in _served(model, call.worker)
        if (only is None or job.task in only)
        and job.task not in others
        and not outcomes.leaves_to_others(model, call.worker, job.task)
        and not job.is_late(model.now)
        and call.worker.understands(job)
    ]


def _full_gates(model, job):
    def is_full(gate):
        used = model.reserved_until.get(gate, 0) > model.now
        if gate == "rated":
            # Each place is held for a little longer than its window, and the clock moves by whole seconds.
            return used + sum(place.until >= model.now for place in model.rate_places) >= model.overrides.capacity(
                gate, model.rate[0]
            )
        used += sum(gate in other.slots for other in model.kept())
        declared = job.options["concurrency_limit"] if gate.startswith("key ") else 1
        return used >= model.overrides.capacity(gate, model.releases.limit if gate == "limited" else declared)

    return [gate for gate in job.gates if is_full(gate)]


def _start(model, worker, job):
    if job.debounce_line:
        others = [other for other in model.jobs.values() if other.debounce_line == job.debounce_line]
        assert not any(other.holder for other in others), f"{job} overlaps another job of its debounce key"
        is_stale = job.latest < model.latest_started.get(job.debounce_line, 0)
        assert job.is_retried_by_hand or not is_stale, f"{job} runs after newer arguments"
        model.latest_started[job.debounce_line] = job.latest
    job.holder, job.freed_key, job.unique_key = worker, job.unique_key, None
    job.attempts += 1
    job.slots = set(job.gates) - {"rated"}
    if job.freed_key and model.free_key_rows is not None:
        model.free_key_rows.add((job.task, job.freed_key))
    if job.task == "rated":
        job.rate_place = RatePlace(model.now + model.window)
        model.rate_places.append(job.rate_place)


def _claim_suspects(model, call):
    held = model.held_by(call.worker)

    def room(job):
        is_overdue = not any(each.suspect_group for each in held) and job.run_at <= model.now - 60
        return max(min(each.suspect_group or 0 for each in (job, *held)) - len(held), is_overdue)

    started = []
    waiting = [job for job in _offered(model, call) if job.waits_as_suspect]
    for job in sorted(waiting, key=lambda job: (-room(job), job.priority, job.id)):
        if len(started) >= min(call.idle, room(job)):
            break
        for gate in job.gates:
            model.reserved_until.pop(gate, None)
        if full := _full_gates(model, job):
            model.reserved_until[full[0]] = model.now + RESERVED_SECONDS
        else:
            _start(model, call.worker, job)
            started.append(job)
    return started


def _claim_ready(model, call, claimed):
    worker = call.worker

    def level(job):
        return worker.rank(job.queue), job.priority

    ready = sorted((job for job in _offered(model, call) if job.state == "ready"), key=level)
    assert set(claimed) <= set(ready), f"{claimed} were claimed, but only {ready} could be"
    fair_levels = {level(job) for job in ready if job.fair_key}
    assert claimed == sorted(claimed, key=lambda job: (level(job), level(job) not in fair_levels and job.id))

    lagging = {job for job in ready if _may_lag(model, call, job)}
    # Others may go before these, but no thread may idle while they could start.
    # At a gate the fair keys take turns by a cursor of its own, which the model does not follow.
    passable = lagging | {job for job in ready if job.gates and level(job) in fair_levels}
    if any(call.freed_gates.intersection(job.gates) for job in claimed):
        passable |= set(ready) - call.were_ready  # A place may go to a waiter before the call makes others ready.
    must_start = {job for job in ready if _must_start(call, job)}
    # Jobs that are sent to wait at a gate move the cursor too.
    blurred = {_line(call, job) for job in ready if job.gates and level(job) in fair_levels}
    for line in blurred:
        worker.cursors.pop(line, None)

    left, had_choice = list(claimed), False
    while True:
        waiting = [job for job in ready if not job.holder and not _full_gates(model, job)]
        owed = [job for job in waiting if job in left or job not in passable]
        is_first = len(left) == len(claimed) and not any(job.gates for job in ready)
        choices = _next_in_turn(model, call, [job for job in owed if level(job) == level(owed[0])], is_first)
        job = next((job for job in left if job in choices), None)
        if job is None:
            break
        had_choice |= len(choices) > 1
        assert had_choice or job not in must_start or len(claimed) - len(left) < call.idle, f"{job} was read ahead"
        line = _line(call, job)
        if len({each.fair_key for each in choices if each.queue == job.queue}) > 1 and len(claimed) > 1:
            blurred.add(line)
        if line in blurred or not any(each.fair_key for each in waiting if _line(call, each) == line):
            worker.cursors.pop(line, None)
        else:
            worker.cursors[line] = job.fair_key
        left.remove(job)
        _start(model, worker, job)

    assert not left, f"{left} were claimed at a full gate, or before {choices}"
    assert len(claimed) <= call.idle + call.ahead and len(must_start.intersection(claimed)) <= call.idle
    if len(claimed) < call.idle:
        assert set(waiting) <= lagging, f"a thread idles while {waiting} could start"
    elif len(claimed) < call.idle + call.ahead and choices:
        in_doubt = [job for job in ready if job in passable and not job.holder]
        assert must_start.intersection(choices + in_doubt), f"{choices} could have been read ahead"


def _must_start(call, job):
    is_timed = job.gates or job.unique_key or job.expiry
    return job.crashes or (is_timed and "start_within" not in call.options)


def _may_lag(model, call, job):
    """Whether the job may still be a waiter although its gates have room, since their places went to another waiter."""
    gates = job.former_gates | set(job.gates)
    rivals = [other for other in model.kept() if not other.ending and gates & (other.former_gates | set(other.gates))]
    # A waiter that its second gate stops passes its place on in the next call. One that this worker's range of
    # priorities leaves out keeps it for another worker.
    if any(
        len(other.former_gates | set(other.gates)) > 1 or not call.worker.serves(job.queue, other.priority)
        for other in rivals
    ):
        return True
    if not all(map(call.worker.understands, rivals)):
        return True
    # A waiter of a task that this call leaves out keeps its place from the others until the next sweep.
    is_choosy = call.options.keys() & {"only", "except"} or call.worker.unknown_tasks
    return is_choosy and any(other.task != job.task for other in rivals)


def _line(call, job):
    """A worker has a cursor for each of these."""
    return "only" in call.options, job.queue, job.priority


def _next_in_turn(model, call, jobs, is_first):
    """Which of these may be claimed next. They have the same priority, and match the same pattern of the worker's."""
    queues = {job.queue for job in jobs[:1]}  # The queue with the oldest job goes first.
    has_fair_keys = any(job.fair_key for job in model.kept() if jobs and job.priority == jobs[0].priority)
    if has_fair_keys and not is_first:  # A queue with fair keys keeps the age of its oldest job for a whole round.
        queues = {job.queue for job in jobs}
    choices = []
    for queue in sorted(queues):
        firsts = {job.fair_key: job for job in reversed(jobs) if job.queue == queue}
        cursor = call.worker.cursors.get(_line(call, next(iter(firsts.values()))))
        keys = firsts if cursor is None else [min(firsts, key=lambda key: (key <= cursor, key))]
        choices += [firsts[key] for key in keys]
    return choices
