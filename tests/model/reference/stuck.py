"""What a sweep does about waits that would never end: circles, and batches that a held order holds up."""

from tests.model.reference import endings, steps, waits


def sweep(model, broken, holders, awaiting_parents, unended):
    """The database follows only some of a job's waits, so it may leave a circle until the job's other waits have ended.

    Here it must have had a reason for each change, and the end of a program shows that it leaves nothing for good.
    broken is its count of changes, and the rest are its jobs with turns, those that still wait for parents, and
    those that had not ended straight afterwards.
    """
    model.moment += 1
    victims = [job for job in model.kept() if not job.ending and job.id not in unended]
    assert all(job in _awaited(model, job) and not job.is_batch for job in victims), f"{victims} were in no circle"
    changes = len(victims)
    for job in model.kept():
        if job.awaits_parents and not job.ending and job.when == "failed" and job not in victims:
            batches = {parent for parent in job.parents if not parent.ending}
            is_due = len(batches) == 1 and _is_held_up(model, *batches, all)
            if job.id not in awaiting_parents:
                may_pass = len(batches) == 1 and _is_held_up(model, *batches, any)
                if victims and not may_pass:  # Their failures must let it run, or the states will differ afterwards.
                    continue
                assert may_pass, f"{job} was let run too soon"
                job.awaits_parents, changes = False, changes + 1
                endings.await_time(model, job)
            else:
                assert not is_due, f"{job} waits for a batch that a held order holds up"
    were_in_circles = [job for job in model.turns.values() if job in _awaited(model, job) and victims]
    for job in victims:
        endings.end(model, job, "failed")
    while changes < broken:
        in_circles = [
            job
            for job in model.turns.values()
            if job.awaits_parents and (job in _awaited(model, job) or job in were_in_circles)
        ]
        if not in_circles:
            break
        job = next((job for job in in_circles if holders.get(job.order_key) != job.id), in_circles[0])
        endings.leave_order(model, job)
        endings.join_order(model, job)
        waits.settle(model, holders)
        model.moment += 1
        changes += 1
    assert changes == broken, "the sweep moved a job that was in no circle"


def _needs(model, job):
    """The jobs that it waits for."""
    if job.ending:
        return []
    parents = [parent for parent in job.parents if job.awaits_parents and not parent.ending]
    holder = [model.turns[job.order_key]] if job.awaits_turn else []
    joined = steps.unended(model, job.steps[job.awaited]) if job.waits_at == "join" and not job.due_at else []
    line = job.is_held and job.debounce_line
    earlier = [other for other in model.kept() if other.debounce_line == line and other.waits_at == "join"]
    return [member for member in job.members if not member.ending] + parents + holder + joined + earlier


def _awaited(model, job):
    found, front = set(), {job}
    while front := {other for each in front for other in _needs(model, each)} - found:
        found |= front
    return found


def _is_held_up(model, batch, enough):
    """enough is all or any, for how many of a dependent's waits must lead to a failure that holds an order."""

    def is_stuck(job, seen):
        if job.holds_order or job in seen:
            return job.holds_order or enough is any
        needs = _needs(model, job)
        return bool(needs) and (all if job.is_batch else enough)(is_stuck(each, seen | {job}) for each in needs)

    return batch.is_batch and is_stuck(batch, set()) and any(job.holds_order for job in _awaited(model, batch))
