"""What a sweep does about waits that would never end: circles, and batches that a held order holds up."""

from tests.model.reference import endings, waits


def sweep(model, broken, holders, awaiting_parents):
    """The database follows only some of a job's waits, so it may leave a circle until the job's other waits have ended.

    Here it must have had a reason for each change, and the end of a program shows that it leaves nothing for good.
    broken is its count of changes, and the last two are its jobs with turns and those that still wait for parents.
    """
    model.moment += 1
    changes = 0
    for job in model.kept():
        if job.awaits_parents and not job.ending and job.when == "failed":
            batches = {parent for parent in job.parents if not parent.ending}
            is_due = len(batches) == 1 and _is_held_up(model, *batches, all)
            if job.id not in awaiting_parents:
                assert len(batches) == 1 and _is_held_up(model, *batches, any), f"{job} was let run too soon"
                job.awaits_parents, changes = False, changes + 1
                endings.await_time(model, job)
            else:
                assert not is_due, f"{job} waits for a batch that a held order holds up"
    while changes < broken:
        in_circles = [job for job in model.turns.values() if job.awaits_parents and job in _awaited(model, job)]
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
    return [member for member in job.members if not member.ending] + parents + holder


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
