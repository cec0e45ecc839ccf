"""The overview, a job's page, and the pages of failures, processes, recurring tasks and changes. They only read."""

from flask import Blueprint, render_template, request, url_for

from pysqlq.values.health import QueueStatus, longest_wait
from pysqlq.values.records import BATCH_TASK, MAX_ID, STATES, Relative
from pysqlq.web import charts
from pysqlq.web.context import PAGE_SIZE, client, open_store, parts

blueprint = Blueprint("pages", __name__)

QUEUES_SHOWN = 100
FAILURES_READ = 10_000
GROUPS_SHOWN = 200
_VALUE_CHARACTERS = 200


def relatives(job_id: int) -> dict[str, list[Relative]]:
    """By relation. A list that is longer than PAGE_SIZE has been cut short."""
    found = parts().jobs.related(job_id, PAGE_SIZE + 1)
    relations = "batch", "parent", "dependent", "child", "spawner"
    return {name: [job for job in found if job.relation == name] for name in relations}


@blueprint.get("/")
def overview() -> str:
    span = charts.span_named(request.args.get("span"))
    status = client().status()
    with open_store() as store:
        samples, periods = store.list_samples(span.seconds + 60), store.list_task_history(span.seconds)
    return render_template(
        "overview.html",
        status=status,
        queues=status.queues if "all" in request.args else _busiest(status.queues),
        totals={state: sum(queue.counts[state] for queue in status.queues) for state in STATES},
        span=span,
        charts=charts.of_queue(samples, periods, longest_wait(status.queues), span),
    )


def _busiest(queues: list[QueueStatus]) -> list[QueueStatus]:
    """They stay in the order of their names, so that a row doesn't move as a button in it is about to be pressed."""
    ranked = sorted(queues, key=lambda queue: (not queue.paused, -queue.counts["ready"], -queue.counts["failed"]))
    return sorted(ranked[:QUEUES_SHOWN], key=lambda queue: queue.name)


@blueprint.get("/jobs/<int:job_id>")
def job(job_id: int) -> str:
    found = client().get(job_id)
    manager = parts().jobs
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
        came_from=_list_that_linked_here(),
    )


def _list_that_linked_here() -> str | None:
    """A discard goes back to it, with its filters."""
    path, _, query = (request.referrer or "").partition("?")
    jobs = url_for("searching.jobs")
    return f"{jobs}?{query}" if query and path.endswith(jobs) else None


@blueprint.get("/failures")
def failures() -> str:
    with open_store() as store:
        groups = store.list_failures(FAILURES_READ)
    start = min(max(request.args.get("start", 0, type=int), 0), max(len(groups) - 1, 0))
    return render_template(
        "failures.html",
        groups=groups[start : start + GROUPS_SHOWN],
        start=start,
        size=GROUPS_SHOWN,
        total=len(groups),
        read=FAILURES_READ if sum(group.jobs for group in groups) >= FAILURES_READ else None,
    )


@blueprint.get("/processes")
def processes() -> str:
    with open_store() as store:
        found, deaths = store.survey_processes(), store.list_deaths()
        running, _ = store.find_jobs({"state": "claimed"}, 0, MAX_ID, newest_first=False, page_size=PAGE_SIZE)
    return render_template(
        "processes.html", processes={each.id: each for each in found}, running=running, deaths=deaths
    )


@blueprint.get("/recurring")
def recurring() -> str:
    with open_store() as store:
        has_scheduler = any(each.kind == "scheduler" and each.health != "dead" for each in store.survey_processes())
    return render_template("recurring.html", entries=client().schedules(), has_scheduler=has_scheduler)


@blueprint.get("/changes")
def changes() -> str:
    high_id = min(max(request.args.get("from", MAX_ID, type=int), 0), MAX_ID)
    with open_store() as store:
        found = store.list_changes(PAGE_SIZE + 1, high_id)
    older = found.pop().id if len(found) > PAGE_SIZE else None
    return render_template("changes.html", changes=found, older=older, is_newest=high_id == MAX_ID)
