"""The list of jobs, and the filters in an address, which the bulk actions share."""

import re
from contextlib import suppress
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pysqlq.client.managing.finding import Page
from pysqlq.errors import JobNotFound
from pysqlq.values.records import MAX_ID, JobSummary
from pysqlq.web.context import PAGE_SIZE, client, open_store, parts

blueprint = Blueprint("searching", __name__)

SEARCH_SECONDS = 1.0
# Each filter's name in an address, and how it reads in a sentence.
LABELS = {
    "q": "search",
    "state": "state",
    "queue": "queue",
    "task": "task",
    "error": "error containing",
    "error_class": "class of error",
    "arg": "argument",
    "since": "since",
    "until": "until",
    "batch": "batch",
    "waits_on": "waiting at",
}
_ARGUMENT = re.compile(r'(\w+)=(?P<quote>"?)(?P<value>[^=].*?|)(?P=quote)', re.DOTALL)  # Lists show text in quotes.


def given_filters() -> dict[str, str]:
    """An empty box is no filter. But the jobs that failed without an error are a group too, whose class is empty."""
    given = {name: request.args[name] for name in LABELS if name in request.args}
    given |= {name: given[name].strip() for name in given.keys() & {"q", "since", "until", "batch", "arg"}}
    if any(len(request.args.getlist(name)) > 1 for name in given):
        abort(400, "Each filter can be given only once.")
    return {name: value for name, value in given.items() if value or name == "error_class"}


def as_filters(given: dict[str, str]) -> dict[str, Any]:
    """As Client.jobs takes them."""
    filters: dict[str, Any] = {name: value for name, value in given.items() if name not in ("q", "arg")}
    if "batch" in given:
        filters["batch"] = int(given["batch"]) if re.fullmatch(r"[0-9]{1,19}", given["batch"]) else given["batch"]
    arguments = {}
    if "arg" in given:
        if not (named := _ARGUMENT.fullmatch(given["arg"])):
            abort(400, "An argument is written NAME=VALUE, as in user_id=42.")
        arguments[named[1]] = named["value"]
    search = given.get("q", "")
    if named := _as_argument(search):
        if arguments.setdefault(named[1], named["value"]) != named["value"]:
            abort(400, f"The search and the filter give {named[1]} two values.")
    elif search:
        filters["text"] = re.sub(r'\A"(.+)"\Z', r"\1", search)
    return filters | {"args": arguments}


def _as_argument(search: str) -> re.Match[str] | None:
    """Text that only ends with an equals sign is more likely base64."""
    return None if search.endswith("=") and search.count("=") == 1 else _ARGUMENT.fullmatch(search)


@blueprint.get("/jobs")
def jobs() -> ResponseReturnValue:
    where = given_filters()
    if by_id := re.fullmatch(r"#([0-9]{1,19})", where.get("q", "")):
        return redirect(url_for("pages.job", job_id=int(by_id[1])))
    selection = parts().finder.selection(as_filters(where))
    before, after = request.args.get("before", type=int), request.args.get("after", type=int)
    if after is None:
        page = _search(selection, MAX_ID if before is None else before - 1, newest_first=True)
        found, older, newer = page.jobs, page.next_id and page.next_id + 1, before and before - 1
    else:
        page = _search(selection, after + 1, newest_first=False)
        found, older, newer = page.jobs[::-1], after + 1, page.next_id and page.next_id - 1
    return render_template(
        "jobs.html",
        jobs=found,
        where=where,
        with_id=_job_with_id(where.get("q", "")),
        is_by_argument=bool(_as_argument(where.get("q", ""))),
        older=older,
        newer=newer,
        stopped_at=page.next_id if page.ran_out_of_time else None,
    )


def _search(selection: dict[str, Any], start: int, *, newest_first: bool) -> Page:
    return parts().finder.page(selection, start, PAGE_SIZE, newest_first=newest_first, seconds=SEARCH_SECONDS)


def _job_with_id(search: str) -> JobSummary | None:
    """A number may be a job's id or one of its arguments, so the page shows both."""
    if re.fullmatch(r"[0-9]{1,19}", search):
        with suppress(JobNotFound):
            job_id = client().get(int(search)).id  # A debounced enqueue's id stands for the job that it joined.
            with open_store() as store:
                return next(iter(store.find_jobs({}, job_id, job_id, newest_first=False, page_size=1)[0]), None)
    return None
