"""The list of batches, and a batch's page. They only read."""

from typing import NamedTuple

from flask import Blueprint, render_template, request

from pysqlq.values.records import MAX_ID, Progress
from pysqlq.web.context import PAGE_SIZE, client, open_store, parts
from pysqlq.web.pages import relatives

blueprint = Blueprint("batches", __name__)

_LEAST_SHARE = 0.015  # One failure among a million members must still be seen.


class Segment(NamedTuple):
    """A part of a progress bar, which is 100 wide."""

    style: str
    start: float
    width: float


@blueprint.app_template_filter()
def segments(batch: Progress) -> list[Segment]:
    counts = {name: getattr(batch, name) for name in ("finished", "failed", "cancelled", "pending")}
    weights = {name: max(count, batch.total * _LEAST_SHARE) for name, count in counts.items() if count > 0}
    found, start = [], 0.0
    for name, weight in weights.items():
        width = 100 * weight / sum(weights.values())
        found.append(Segment(name, round(start, 2), round(width, 2)))
        start += width
    return found


@blueprint.get("/batches")
def batches() -> str:
    before = request.args.get("before", type=int)
    with open_store() as store:
        found = store.list_batches(PAGE_SIZE + 1, high_id=MAX_ID if before is None else _clamped(before - 1))
    older = found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None
    return render_template("batches.html", batches=found[:PAGE_SIZE], older=older)


@blueprint.get("/batches/<int:batch_id>")
def batch(batch_id: int) -> str:
    state = parts().finder.selection({"state": request.args.get("state") or None}).get("state")
    after = request.args.get("after", 0, type=int)
    progress = client().progress(batch_id)
    with open_store() as store:
        members = store.list_members(batch_id, PAGE_SIZE + 1, state=state, low_id=_clamped(after + 1))
    return render_template(
        "batch.html",
        batch=progress,
        related=relatives(batch_id),
        state=state,
        members=members[:PAGE_SIZE],
        later=members[PAGE_SIZE - 1].id if len(members) > PAGE_SIZE else None,
    )


def _clamped(job_id: int) -> int:
    return min(max(job_id, 0), MAX_ID)
