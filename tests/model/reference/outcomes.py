"""What follows when a claim ends."""

from tests.model.reference import endings, steps

UNSTARTED = ("released", "unknown", "unfit")
CHARGED = ("finished", "errored", "timed out", "failed", "will retry", "gave up")


def judge_error(model, worker, job):
    if job.holder is not worker or job.is_cancelling or job.is_completed:
        return "void"
    return "last" if job.attempts >= model.settings["max_attempts"] else "retry"


def leaves_to_others(model, worker, task):
    return task in worker.unknown_tasks and any(
        other.suspects != "only" and task not in other.unknown_tasks and other.serves(*worker.unknown_tasks[task])
        for other in model.workers
    )


def record(model, worker, outcomes):
    """Each outcome is as a worker sends it."""
    model.moment += 1
    ended = [(model.jobs[each["id"]], each) for each in outcomes]
    pauses = [
        (job, each["wait"]) for job, each in ended if job.holder is worker and each.get("pause_key") and each["wait"]
    ]
    for job, wait in pauses:
        model.overrides.pause(job, model.now + wait)
    model.apply_overrides()
    ended = [(job, _overrule(job, given)) for job, given in ended if job.holder is worker]
    for job, given in sorted(ended, key=lambda pair: pair[0].id):
        # The task "plain" is not published, so the database knows of it only while it is paused.
        if given["outcome"] == "unknown" and (job.task != "plain" or model.overrides.at("task plain")):
            worker.unknown_tasks[job.task] = job.queue, job.priority

    def turn(pair):
        job, given = pair
        return not given.get("is_overruled"), given["outcome"] == "finished", given["outcome"] in UNSTARTED, job.id

    for job, given in sorted(ended, key=turn):
        _give_back(model, job, has_run=given["outcome"] not in UNSTARTED)
    for job, given in ended:
        _settle(model, worker, job, given)


def lose(model, worker, crashed):
    """Returns how many jobs the worker held."""
    held = model.held_by(worker)
    outcome = "interrupted" if not crashed else "crashed alone" if len(held) == 1 else "crashed"
    record(model, worker, [{"id": job.id, "outcome": outcome, "company": len(held)} for job in held])
    if crashed:
        model.deaths.insert(0, (worker.id, len(held)))
    return len(held)


def _overrule(job, given):
    """The transaction that completed a job, or was meant to, decides over what its worker says."""
    if job.is_completed:
        return given | {"outcome": "finished", "is_overruled": True}
    if given.get("completed") and job.task in steps.TRANSACTIONAL:
        return {"outcome": "errored", "is_overruled": True}
    return given


def _give_back(model, job, has_run):
    has_row = model.free_key_rows is None or (job.task, job.freed_key) in model.free_key_rows
    if not has_run and has_row and not model.key_owner(job.task, job.freed_key):
        job.unique_key = job.freed_key
    if not has_run and job.rate_place:
        model.rate_places.remove(job.rate_place)
    model.drop_key_row(job.task, job.freed_key)
    job.freed_key = job.rate_place = None
    job.slots = set()


def _decide(model, worker, job, outcome):
    if outcome in ("finished", "gave up"):
        return "failed" if outcome == "gave up" else outcome
    if job.is_cancelling:
        return "cancelled"
    if outcome in ("discarded", "failed", "snoozed", "waiting"):
        return outcome
    if outcome in ("errored", "timed out", "will retry"):
        return "failed" if outcome != "will retry" and job.attempts >= model.settings["max_attempts"] else "retried"
    if outcome == "unfit" or (outcome == "unknown" and not leaves_to_others(model, worker, job.task)):
        return "failed" if job.unknown_since <= model.now - 3600 else "unknown"
    if outcome == "crashed alone" and job.lone_crashes >= 3:
        return "failed"
    if outcome == "stalled" or (outcome.startswith("crashed") and (job.crashes >= 2 or job.suspect_group)):
        return "suspect"
    return "released"


def _settle(model, worker, job, given):
    outcome, last_group = given["outcome"], job.suspect_group
    job.crashes += outcome.startswith("crashed")
    job.lone_crashes += outcome == "crashed alone"
    if outcome != "released":
        job.unknown_since = (job.unknown_since or model.now) if outcome in ("unknown", "unfit") else None
    step = _decide(model, worker, job, outcome)
    job.has_started = job.attempts > 1 or outcome not in UNSTARTED or job.has_steps
    job.attempts -= outcome not in CHARGED
    job.holder, job.is_completed, job.suspect_group = None, False, None

    if step in ("finished", "failed", "retried"):
        model.tallies[job.task, step] += 1
        job.is_expiry_set_aside = False
    if step in ("finished", "failed", "cancelled"):
        job.result = given.get("result") if step == "finished" else None
        endings.end(model, job, step)
    elif step == "discarded":
        endings.delete(model, job)
    elif step == "waiting":
        steps.suspend(model, job, given["name"])
    elif step == "suspect":
        job.run_at, job.suspect_group = model.now, min((given["company"] + 1) // 2, last_group or given["company"])
    elif step == "released":
        job.suspect_group = last_group
    else:
        default = min(5 + model.now - job.unknown_since, 60) if step == "unknown" else 5 + job.attempts**4
        job.run_at = model.now + given.get("wait", default)
        endings.await_time(model, job)
