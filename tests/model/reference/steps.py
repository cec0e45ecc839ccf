"""What steps, sleeps, signals and completing do."""

from tests.model.reference.state import Step

TRANSACTIONAL = ("plain", "limited")


def save(model, worker, job, kind, name=None, value=None, wait=None):
    """Returns the answer."""
    if job.holder is not worker:
        return "lost"
    job.is_expiry_set_aside = True
    before = listing(model, job)
    answer = _store(model.now, job, kind, name, value, wait)
    if listing(model, job) != before:
        job.crashes = job.lone_crashes = 0
    return answer


def _store(now, job, kind, name, value, wait):
    if kind == "checkpoint":
        job.checkpoint = value
        return "done"
    new = Step(kind, "done", value) if kind == "step" else Step(kind, "waiting", None, wait and now + wait)
    step = job.steps.setdefault(name, new)
    if step.kind != kind:
        return "conflict"
    if kind == "receive" and step.state == "waiting":
        if name in job.signals:
            step.state, step.value = "done", job.signals[name]
        elif step.due_at is not None and step.due_at <= now:
            step.state = "timed out"
    return step.state_at(now)


def suspend(model, job, name):
    """The job waits at this step, unless that is over by now."""
    step = job.steps.get(name)
    if step is None or step.state != "waiting" or (step.due_at is not None and step.due_at <= model.now):
        return
    if step.kind == "sleep" or name not in job.signals:
        job.awaited, job.due_at = name, step.due_at


def signal(job, name, payload):
    if job.ending != "finished":
        job.signals.setdefault(name, payload)
    if job.waits_at == "receive" and job.awaited == name:
        job.awaited = job.due_at = None


def may_complete(worker, job):
    return job.holder is worker and job.task in TRANSACTIONAL and not job.is_completed


def listing(model, job):
    steps = [(step.kind, name, step.state_at(model.now), step.value) for name, step in job.steps.items()]
    return [("checkpoint", None, "done", job.checkpoint)] * (job.checkpoint is not None) + steps
