"""Retrying, cancelling, discarding and bringing forward jobs, by their ids or by a filter."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pysqlq.client.connections import Connections
from pysqlq.client.managing.finding import Finder
from pysqlq.config import values
from pysqlq.errors import PysqlqError, suggest
from pysqlq.store import Store
from pysqlq.tasks.pending import JobHandle
from pysqlq.values.records import MAX_ID, STATES, Job, JobSummary

Operation = Literal["retry", "restart", "cancel", "discard", "run_now"]
Jobs = int | JobHandle[Any] | Iterable[int | JobHandle[Any]]
OnProgress = Callable[[int], object]

_PAGE_SIZE = 1000
# The states in which each operation does anything.
APPLIES_TO = {
    "retry": ("failed", "cancelled"),
    "restart": ("failed", "cancelled"),
    "cancel": ("scheduled", "blocked", "ready", "claimed"),
    "discard": tuple(state for state in STATES if state != "claimed"),
    "run_now": ("scheduled",),
}


def unwatched(_count: int) -> None:
    """For a caller that does not follow a change page by page."""


class BulkChange(NamedTuple):
    """An operation on the jobs that pass a selection, among those whose ids are in a range."""

    operation: Operation
    selection: dict[str, Any]
    low_id: int
    high_id: int
    who: str | None = None


class Changer:
    def __init__(self, connections: Connections, finder: Finder, follow_up: Callable[[], None]) -> None:
        self._connections = connections
        self._store = connections.store
        self._finder = finder
        self._follow_up = follow_up

    def select(self, operation: Operation, given: Mapping[str, Any]) -> BulkChange:
        """Begins a change by filter. Jobs that are enqueued from now on are left alone."""
        selection = self._selection(given)
        if not selection and not given.get("all"):
            raise PysqlqError("say which jobs: give ids, a filter such as a state, a queue or a task, or all")
        with self._store() as store:
            newest = store.list_jobs(1, newest_first=True)
        return BulkChange(operation, selection, 1, newest[0].id if newest else 0)

    def preview(self, bulk: BulkChange, seconds: float = math.inf) -> tuple[list[int], bool]:
        """The ids of the jobs that the change would reach now, and whether there was time to look at all."""
        return self._finder.ids(bulk.operation, bulk.selection, bulk.low_id, bulk.high_id, seconds)

    def apply_to(self, bulk: BulkChange, ids: Sequence[int], on_progress: OnProgress = unwatched) -> int:
        """Changes those of a preview's jobs that still match, and no other."""
        pages = (list(ids[start : start + _PAGE_SIZE]) for start in range(0, len(ids), _PAGE_SIZE))
        parts = (
            bulk._replace(selection=bulk.selection | {"ids": page}, low_id=page[0], high_id=page[-1]) for page in pages
        )
        total = sum(self._apply(part, on_progress) for part in parts)
        self._follow_up()
        return total

    def apply(self, bulk: BulkChange, on_progress: OnProgress = unwatched) -> int:
        total = self._apply(bulk, on_progress)
        self._follow_up()
        return total

    def _apply(self, bulk: BulkChange, on_progress: OnProgress) -> int:
        """The database applies the filters, to each job as it changes it."""
        total = 0
        next_id: int | None = bulk.low_id
        while next_id is not None:
            with self._store() as store:
                changed, next_id = store.change_matching(
                    bulk.operation, bulk.selection, next_id, bulk.high_id, bulk.who
                )
            total += changed
            on_progress(changed)
        return total

    def still_running(self, bulk: BulkChange) -> list[int]:
        """After a cancel, those of its jobs that have not stopped yet."""
        if bulk.operation != "cancel" or bulk.selection.get("state", "claimed") != "claimed":
            return []
        return self._finder.ids(None, bulk.selection | {"state": "claimed"}, bulk.low_id, bulk.high_id)[0]

    def change(
        self,
        operation: Operation,
        ids: Sequence[Jobs],
        given: Mapping[str, Any],
        on_progress: OnProgress = unwatched,
        who: str | None = None,
    ) -> int:
        if not ids:
            return self.apply(self.select(operation, given)._replace(who=who), on_progress)

        def change_page(store: Store, page: list[int]) -> int:
            return store.cancel(page, who) if operation == "cancel" else getattr(store, operation)(page)

        return self._change_each(self._listed(ids, given), change_page, on_progress)

    def restart_from(
        self, step: str, ids: Sequence[Jobs], given: Mapping[str, Any], on_progress: OnProgress = unwatched
    ) -> int:
        """Jobs that have not stored the step are left alone. If that leaves none, the name may be a mistake."""
        name = values.checked("the name of the step", values.name, step)
        listed = self._listed(ids, given) if ids else self.preview(self.select("retry", given))[0]
        changed = self._change_each(listed, lambda store, page: store.restart_from(page, name), on_progress)
        with self._store() as store:
            for job in (store.get_job(job_id) for job_id in ([] if changed else listed[:_PAGE_SIZE])):
                if job and job.state in APPLIES_TO["retry"]:
                    names = [each.name or "" for each in store.list_steps(job.id, _PAGE_SIZE, 0)]
                    hint = suggest(name, names) or "; a plain retry goes on after the steps that it has"
                    raise PysqlqError(f'job {job.id} has stored no step "{name}"{hint}')
        return changed

    def _listed(self, ids: Sequence[Jobs], given: Mapping[str, Any]) -> list[int]:
        if self._selection(given) or given.get("all"):
            raise PysqlqError("give ids or a filter, not both")
        listed = dict.fromkeys(id_of(job, self._connections) for jobs in ids for job in _as_list(jobs))
        return [job_id for job_id in listed if 0 < job_id <= MAX_ID]

    def _change_each(self, ids: list[int], change: Callable[[Store, list[int]], int], on_progress: OnProgress) -> int:
        self._follow_up()  # A debounced enqueue is merged first, so that its job is counted once.
        remaining = iter(ids)
        changed = 0
        while page := list(itertools.islice(remaining, _PAGE_SIZE)):
            with self._store() as store:
                more = change(store, page)
            changed += more
            on_progress(more)
        self._follow_up()
        return changed

    def _selection(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return self._finder.selection({name: value for name, value in given.items() if name != "all"})


def _as_list(jobs: Jobs) -> Iterable[object]:
    return jobs if isinstance(jobs, Iterable) and not isinstance(jobs, str | bytes) else [jobs]


def id_of(job: object, connections: Connections) -> int:
    connections.require_own(job)
    job_id = job.id if isinstance(job, JobHandle | Job | JobSummary) else job
    if not isinstance(job_id, int) or isinstance(job_id, bool):
        raise PysqlqError(f"a job is given by its id, a whole number, or by its handle, not by a {type(job).__name__}")
    return job_id
