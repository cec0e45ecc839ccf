"""Everything that the dashboard can change. Each change is a POST, followed by a redirect."""

from typing import NamedTuple

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from pysqlq.records import BATCH_TASK
from pysqlq.web.pages import client, job_filter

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


@blueprint.route(f"/jobs/{_ANY_ACTION}", methods=["GET", "POST"])
def change_many(action: str) -> str | Response:
    where = job_filter()
    if request.method != "POST":
        return render_template("confirm.html", action=action, where=where, job=None)
    changed = getattr(client(), action)(all=True, **where)
    return redirect(url_for("pages.jobs", done=action, changed=changed, **where), 303)  # type: ignore[arg-type]


@blueprint.route(f"/jobs/<int:job_id>/{_ANY_ACTION}", methods=["GET", "POST"])
def change_one(job_id: int, action: str) -> str | Response:
    job = client().get(job_id)
    if request.method != "POST":
        batch = client().progress(job_id) if job.task == BATCH_TASK else None
        return render_template("confirm.html", action=action, where={}, job=job, batch=batch)
    details = {"restart": "restart" in request.args} if action == "retry" else {}
    changed = getattr(client(), action)(job_id, **details)
    if action == "discard" and changed:
        return redirect(url_for("pages.jobs", done=action, changed=changed), 303)
    if job.task == BATCH_TASK:
        return redirect(url_for("batches.batch", batch_id=job_id, done=action, changed=changed), 303)
    return redirect(url_for("pages.job", job_id=job_id, done=action, changed=changed), 303)


@blueprint.post("/queues/<any(pause, resume):action>")
def change_queue(action: str) -> Response:
    getattr(client(), action)(_name())
    return redirect(url_for("pages.overview"), 303)


@blueprint.post("/recurring/run")
def run_recurring() -> Response:
    return redirect(url_for("pages.job", job_id=client().run_schedule(_name()).id), 303)


def _name() -> str:
    """From the query, since a browser rewrites line breaks in form fields."""
    return request.args.get("name") or abort(400, "No name was given.")
