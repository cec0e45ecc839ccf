"""Everything that the dashboard can change. Each change is a POST, followed by a redirect."""

from contextlib import suppress
from typing import NamedTuple

from flask import Blueprint, abort, render_template, request, url_for
from werkzeug.wrappers import Response

from pysqlq.client.managing.changing import Operation
from pysqlq.errors import JobNotFound
from pysqlq.values.health import family_of
from pysqlq.values.records import BATCH_TASK
from pysqlq.web.context import client, open_store, operator, parts
from pysqlq.web.forms import ASKED_TO_STOP, act_once, way_back
from pysqlq.web.id_lists import pack, unpack
from pysqlq.web.searching import as_filters, given_filters

blueprint = Blueprint("changes", __name__)


class Action(NamedTuple):
    label: str
    past: str
    effect: str


ACTIONS = {
    "retry": Action("Retry", "Retried", "Failed and cancelled jobs run again, with fresh attempts."),
    "run_now": Action(
        "Run now", "Brought forward", "Scheduled jobs become ready at once. Limits and rates still apply."
    ),
    "cancel": Action(
        "Cancel", "Cancelled", "Waiting jobs won't run, and running ones are asked to stop. Records stay."
    ),
    "discard": Action("Discard", "Discarded", "The jobs are deleted for good. Running ones are left alone."),
}
BATCH_EFFECTS = {
    "retry": "Its failed members run again, with fresh attempts. If it was cancelled, its cancelled ones do too.",
    "cancel": "Its waiting members won't run, and running ones are asked to stop. The batch then ends cancelled.",
    "discard": "Only the batch's own record is deleted. Its members go on as ordinary jobs. "
    "If it has not ended, its callbacks take that as a failure.",
}
_ANY_ACTION = f"<any({', '.join(ACTIONS)}):action>"
_COUNT_SECONDS = 10.0


@blueprint.route(f"/jobs/{_ANY_ACTION}", methods=["GET", "POST"])
def change_many(action: Operation) -> str | Response:
    where, changer = given_filters(), parts().changer
    back = way_back(url_for("searching.jobs", **where))  # type: ignore[arg-type]
    bulk = changer.select(action, as_filters(where) | {"all": True})
    if request.method != "POST" or "ids" not in request.form:
        ids, is_complete = changer.preview(bulk, _COUNT_SECONDS)
        packed, count = pack(ids)
        facts = {"ids": packed, "count": count, "is_complete": is_complete and count == len(ids)}
        return render_template("confirm_many.html", action=action, where=where, back=back, **facts)
    ids, asked_for = unpack(request.form["ids"]), dict(bulk.selection)
    bulk.selection.pop("since", None)  # A span such as "the last hour" has moved on since the jobs were counted.

    def apply() -> str:
        changed = operator().apply(bulk, ids, asked_for=asked_for)
        running = min(len(set(ids).intersection(changer.still_running(bulk))), changed)
        asked = f"{_jobs(running, 'running ')} {'was' if running == 1 else 'were'} {ASKED_TO_STOP}."
        done = f"{ACTIONS[action].past} {_jobs(changed - running)}."
        return done if not running else asked if running == changed else f"{done} {asked}"

    return act_once(apply, back)


@blueprint.route(f"/jobs/<int:job_id>/{_ANY_ACTION}", methods=["GET", "POST"])
def change_one(job_id: int, action: Operation) -> str | Response:
    own_page = url_for("pages.job", job_id=job_id)
    if request.method != "POST":
        job = client().get(job_id)
        batch = client().progress(job_id) if job.task == BATCH_TASK else None
        return render_template("confirm.html", action=action, job=job, batch=batch)
    return act_once(
        lambda: _change_one(job_id, action), way_back(url_for("searching.jobs") if action == "discard" else own_page)
    )


def _change_one(job_id: int, action: Operation) -> str:
    job = client().get(job_id)
    changed = operator().change("restart" if action == "retry" and "restart" in request.args else action, [job_id], {})
    if job.task == BATCH_TASK:
        return f"{ACTIONS[action].past} the batch." if changed else "The batch was left as it is."
    if action == "cancel" and job.state == "cancelled":
        return "This job was already cancelled, and stays so unless it is retried itself."
    if action == "cancel" and changed:
        with suppress(JobNotFound):
            if client().get(job_id).state == "claimed":
                return f"Job {job.id} had started, so it was {ASKED_TO_STOP}."
    return (
        f"{ACTIONS[action].past} {_jobs(changed)}."
        if changed
        else f"Job {job.id} was {job.state}, so it was left alone."
    )


@blueprint.post("/queues/<any(pause, resume):action>")
def change_queue(action: str) -> Response:
    def change() -> str:
        getattr(operator(), action)(_name())
        return f'{action.capitalize()}d the queue "{_name()}".'

    return act_once(change, way_back(url_for("pages.overview")))


@blueprint.post("/recurring/run")
def run_recurring() -> Response:
    def run() -> str:
        job_id = client().run_schedule(_name()).id
        operator().log(f'Enqueued the recurring task "{_name()}" as job {job_id}', 1)
        return f'Enqueued "{_name()}" as job {job_id}.'

    return act_once(run, way_back(url_for("pages.recurring")))


@blueprint.route("/processes/<int(signed=True):process_id>/release", methods=["GET", "POST"])
def release_process(process_id: int) -> str | Response:
    with open_store() as store:
        family = family_of(process_id, store.survey_processes())
    back = way_back(url_for("pages.processes"))
    if request.method != "POST":
        return render_template("confirm_release.html", family=family, back=back)

    def release() -> str:
        if not family:
            return "That process has already gone."
        if any(each.health == "alive" for each in family):
            return "It has sent a heartbeat, or one of its children has, so nothing was released."
        processes, jobs = operator().release_process(process_id, family)
        return f"Gave up {processes:,} process{'es' * (processes != 1)}, and released {_jobs(jobs)}."

    return act_once(release, back)


@blueprint.route("/processes/<int(signed=True):process_id>/drain", methods=["GET", "POST"])
def drain_process(process_id: int) -> str | Response:
    found, back = parts().drainer.find(process_id), way_back(url_for("pages.processes"))
    if request.method != "POST":
        return render_template("confirm_drain.html", process=found, back=back)

    def drain() -> str:
        if not found:
            return "That process has already gone."
        return f"The {found.name} is draining, and holds {_jobs(operator().drain(found))}."

    return act_once(drain, back)


def _jobs(count: int, sort: str = "") -> str:
    return f"{count:,} {sort}job{'s' * (count != 1)}"


def _name() -> str:
    """From the query, since a browser rewrites line breaks in form fields."""
    return request.args.get("name") or abort(400, "No name was given.")
