"""The pages. They only read."""

import time
from contextlib import AbstractContextManager

from flask import Blueprint, abort, current_app, render_template, request

from pysqlq.client import Client, parts_of
from pysqlq.records import BATCH_TASK, MAX_ID, STATES, JobSummary, Relative
from pysqlq.store import Store
from pysqlq.web import charts

blueprint = Blueprint("pages", __name__)

PAGE_SIZE = 50
QUEUES_SHOWN = 100
FAILURES_READ = 10_000
_VALUE_CHARACTERS = 200
_SEARCH_WINDOW = 100_000
SEARCH_SECONDS = 0.25


def client() -> Client:
    found: Client = current_app.extensions["pysqlq"]
    return found


def open_store() -> AbstractContextManager[Store]:
    return parts_of(client()).connections.store()


def job_filter() -> dict[str, str]:
    given = {name: value for name in ("state", "queue", "task") if (value := request.values.get(name))}
    if given.get("state", "ready") not in STATES:
        abort(400, f"The state must be one of {', '.join(STATES)}.")
    return given


def relatives(job_id: int) -> dict[str, list[Relative]]:
    """By relation. A list that is longer than PAGE_SIZE has been cut short."""
    found = parts_of(client()).jobs.related(job_id, PAGE_SIZE + 1)
    return {name: [job for job in found if job.relation == name] for name in ("batch", "parent", "dependent")}


@blueprint.get("/")
def overview() -> str:
    span = "day" if request.args.get("span") == "day" else "hour"
    status = client().status()
    with open_store() as store:
        samples = store.list_samples(charts.SPANS[span].seconds + 60)
    queues = sorted(
        status.queues, key=lambda queue: (not queue.paused, -queue.counts["ready"], -queue.counts["failed"])
    )
    return render_template(
        "overview.html",
        status=status,
        queues=queues if "all" in request.args else queues[:QUEUES_SHOWN],
        totals={state: sum(queue.counts[state] for queue in queues) for state in STATES},
        span=span,
        charts=charts.build(samples, charts.SPANS[span]),
    )


@blueprint.get("/jobs")
def jobs() -> str:
    where = job_filter()
    before = request.args.get("before", type=int)
    with open_store() as store:
        found, resume_at = _search(store, where, MAX_ID if before is None else min(max(before - 1, 0), MAX_ID))
    more = len(found) > PAGE_SIZE
    return render_template(
        "jobs.html",
        jobs=found[:PAGE_SIZE],
        where=where,
        older=found[PAGE_SIZE - 1].id if more else resume_at,
        stopped_early=not more and resume_at is not None,
    )


def _search(store: Store, where: dict[str, str], high_id: int) -> tuple[list[JobSummary], int | None]:
    """Newest first. No index has the task, so such a search goes a window at a time, and says where it stopped."""
    state, queue, task = where.get("state"), where.get("queue"), where.get("task")
    indexed = task is None and (state is not None or queue is None)
    found: list[JobSummary] = []
    deadline = time.monotonic() + SEARCH_SECONDS
    while len(found) <= PAGE_SIZE:
        # A queue and state alone are quick to find, so a search for a task starts at the first of those.
        nearest = store.list_jobs(1, state=None if found or indexed else state, high_id=high_id, newest_first=True)
        if not nearest:
            break
        high_id = nearest[0].id
        low_id = 0 if indexed else max(high_id - _SEARCH_WINDOW, 0)
        found += store.list_jobs(
            PAGE_SIZE + 1, state=state, queue=queue, task=task, low_id=low_id, high_id=high_id, newest_first=True
        )
        if low_id == 0:
            break
        if time.monotonic() > deadline:
            return found, low_id
        high_id = low_id - 1
    return found, None


@blueprint.get("/jobs/<int:job_id>")
def job(job_id: int) -> str:
    found = client().get(job_id)
    manager = parts_of(client()).jobs
    gate = manager.gate(found.waits_on) if found.waits_on else None
    checkpoint, steps = manager.latest_steps(found.id, PAGE_SIZE, _VALUE_CHARACTERS)
    return render_template(
        "job.html",
        checkpoint=checkpoint,
        steps=steps,
        job=found,
        gate=gate,
        why=gate.explanation if gate else client().why_waiting(found),
        related=relatives(found.id),
        terms=manager.terms(found.id),
        turn=manager.turn(found),
        progress=client().progress(job_id) if found.task == BATCH_TASK else None,
    )


@blueprint.get("/failures")
def failures() -> str:
    with open_store() as store:
        groups = store.list_failures(FAILURES_READ)
    capped = sum(group.jobs for group in groups) >= FAILURES_READ
    return render_template("failures.html", groups=groups[:200], read=FAILURES_READ if capped else None)


@blueprint.get("/processes")
def processes() -> str:
    with open_store() as store:
        found, summaries = store.list_processes(), store.list_jobs(PAGE_SIZE, state="claimed")
        running = [job for summary in summaries if (job := store.get_job(summary.id)) and job.state == "claimed"]
    late_after = 1.5 * client().settings.heartbeat_interval
    return render_template("processes.html", processes=found, running=running, late_after=late_after)


@blueprint.get("/recurring")
def recurring() -> str:
    return render_template("recurring.html", entries=client().schedules())


@blueprint.get("/limits")
def limits() -> str:
    with open_store() as store:
        return render_template("limits.html", gates=store.list_gates(), turns=store.list_turns())
