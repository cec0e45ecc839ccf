"""What steps, waits, signals, progress and completing do."""

import json

from tests.model.reference.state import Step

TRANSACTIONAL = ("plain", "limited")


def save(model, worker, job, kind, name=None, value=None, wait=None, state=None):
    """Returns the answer."""
    if job.holder is not worker:
        return "lost"
    if kind == "progress":
        job.progress = value
        return "done"
    if kind == "drop":
        return _drop_error(job, name)
    if kind == "forget":
        return _forget_error(job, name)
    job.is_expiry_set_aside = True
    job.needs_workflows |= kind in ("join", "receive_any") or state is not None
    before = job.checkpoint, [step.state for step in job.steps.values()]
    answer = _store(model, job, kind, name, value, wait, state)
    if (job.checkpoint, [step.state for step in job.steps.values()]) != before:
        job.crashes = job.lone_crashes = 0
    return answer


def _store(model, job, kind, name, value, wait, state):
    now = model.now
    if kind == "checkpoint":
        job.checkpoint, job.steps_before_checkpoint = value, len(job.steps)
        return "done"
    state = state or ("done" if kind == "step" else "waiting")
    step = job.steps.setdefault(name, Step(kind, state, value, (wait and state == "waiting" and now + wait) or None))
    if step.kind != kind:
        return "conflict"
    if step.state != "waiting" or kind == "sleep":
        return step.state_at(now)
    step.state, step.value = state, value
    is_late = step.due_at is not None and step.due_at <= now
    if kind == "join" and state == "waiting":
        job.joined += json.loads(value)
        return "ended" if not unended(model, step) else "timed out" if is_late else "waiting"
    if kind != "join" and ((received := _received(job, name)) or is_late):
        step.state, step.value = "done" if received else "timed out", received
    return step.state


def _received(job, name):
    step = job.steps[name]
    if step.kind == "receive":
        return job.signals.get(name)
    # A program's payloads rise, so they tell which signal came first.
    came = sorted((int(job.signals[each]), each) for each in json.loads(step.value) if each in job.signals)
    return f'["{came[0][1]}",{came[0][0]}]' if came else None


def unended(model, step):
    return [job for job in map(model.ever, json.loads(step.value)) if job and not job.ending]


def _drop_error(job, name):
    if name in job.steps and job.steps[name].state == "failed":
        job.steps_before_checkpoint -= list(job.steps).index(name) < job.steps_before_checkpoint
        del job.steps[name]
    return "done"


def _forget_error(job, name):
    if name not in job.steps:
        return "done"
    first, *later = list(job.steps.values())[list(job.steps).index(name) :]
    if first.state != "failed" and (first.kind, first.state) != ("join", "waiting"):
        return "conflict"
    if any(step.state != "failed" for step in later):
        return "conflict"
    forget_from(job, name)
    return "done"


def forget_from(job, name):
    job.steps = dict(list(job.steps.items())[: list(job.steps).index(name)])
    job.steps_before_checkpoint = min(job.steps_before_checkpoint, len(job.steps))


def suspend(model, job, name):
    """The job waits at this step, unless that is over by now."""
    step = job.steps.get(name)
    if step is None or step.state != "waiting" or (step.due_at is not None and step.due_at <= model.now):
        return
    if step.kind in ("sleep", "join") or not _received(job, name):
        job.awaited, job.due_at = name, step.due_at


def end_joins(model):
    for job in model.kept():
        if job.waits_at == "join" and not unended(model, job.steps[job.awaited]):
            job.awaited = job.due_at = None


def signal(job, name, payload):
    if job.ending != "finished":
        job.signals.setdefault(name, payload)
    if job.waits_at in ("receive", "receive_any") and _received(job, job.awaited):
        job.awaited = job.due_at = None


def may_complete(worker, job):
    return job.holder is worker and job.task in TRANSACTIONAL and not job.is_completed


def listing(model, job):
    steps = [(step.kind, name, step.state_at(model.now), step.value) for name, step in job.steps.items()]
    return [("checkpoint", None, "done", job.checkpoint)] * (job.checkpoint is not None) + steps
