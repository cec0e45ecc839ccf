"""The changes that a person makes, with a command or in the dashboard. Each goes into the log of changes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pysqlq.client.managing.changing import BulkChange, OnProgress, Operation, unwatched
from pysqlq.client.parts import Parts
from pysqlq.errors import DatabaseError
from pysqlq.values.health import Process
from pysqlq.values.overrides import Kind
from pysqlq.values.records import iso, moment

_VERBS = {
    "retry": "Retried",
    "restart": "Restarted",
    "cancel": "Cancelled",
    "discard": "Discarded",
    "run_now": "Brought forward",
}
_NAMED_IDS = 20
# The value of any other filter may be part of a job's arguments.
_SHOWN_FILTERS = ("state", "queue", "task", "error_class", "batch", "waits_on")


class Operator:
    def __init__(self, parts: Parts, who: str, source: str, warn: Callable[[str], object]) -> None:
        self.parts = parts
        self._who = _storable(who)
        self._source = _storable(source)
        self._warn = warn

    def log(self, what: str, jobs: int | None = None) -> None:
        """The change has been made, so a failure here must not pass for one of the change's."""
        try:
            with self.parts.connections.store() as store:
                store.log_change(self._who, self._source, _storable(what), jobs)
        except DatabaseError as error:
            self._warn(f"the change was made, but is missing from the log of changes: {error}")

    @contextmanager
    def _counting(self, what: str, on_progress: OnProgress = unwatched) -> Iterator[OnProgress]:
        """A change commits page by page, so one that stops halfway is logged too."""
        pages: list[int] = []

        def count(jobs: int) -> None:
            pages.append(jobs)
            on_progress(jobs)

        try:
            yield count
        except BaseException as error:
            if any(pages) or not isinstance(error, Exception):
                self.log(f"{what}, but was cut short", sum(pages))
            raise
        self.log(what, sum(pages))

    def change(self, operation: Operation, ids: Sequence[int], given: Mapping[str, Any]) -> int:
        with self._counting(f"{_VERBS[operation]} {self._chosen(ids, given)}") as count:
            return self.parts.changer.change(operation, ids, given, count, self._who)

    def restart_from(self, step: str, ids: Sequence[int], given: Mapping[str, Any]) -> int:
        with self._counting(f'Retried {self._chosen(ids, given)}, from the step "{step}"') as count:
            return self.parts.changer.restart_from(step, ids, given, count)

    def apply(
        self,
        bulk: BulkChange,
        agreed: Sequence[int] | None,
        on_progress: OnProgress = unwatched,
        *,
        asked_for: Mapping[str, Any] | None = None,
    ) -> int:
        """agreed has the ids of a preview, and asked_for the selection that found them, if that was another."""
        changer, bulk = self.parts.changer, bulk._replace(who=self._who)
        with self._counting(f"{_VERBS[bulk.operation]} {_matching(asked_for or bulk.selection)}", on_progress) as count:
            return changer.apply(bulk, count) if agreed is None else changer.apply_to(bulk, agreed, count)

    def _chosen(self, ids: Sequence[int], given: Mapping[str, Any]) -> str:
        if not ids:
            return _matching(self.parts.finder.selection({name: given[name] for name in given if name != "all"}))
        more = f" and {len(ids) - _NAMED_IDS:,} more" * (len(ids) > _NAMED_IDS)
        return f"job{'s' * (len(ids) > 1)} {', '.join(map(str, ids[:_NAMED_IDS]))}{more}"

    def pause(self, queue: str) -> None:
        self.parts.jobs.pause(queue)
        self.log(f'Paused the queue "{queue}"')

    def resume(self, queue: str) -> None:
        self.parts.jobs.resume(queue)
        self.log(f'Resumed the queue "{queue}"')

    def override(
        self,
        kind: Kind,
        name: str,
        n: int | None,
        key: str | None = None,
        per: float | None = None,
        duration: float | None = None,
    ) -> str:
        """Returns what it has logged."""
        self.parts.overrides.set(kind, name, n, key, per, duration)
        subject = f'the {kind} of {"the queue " * (kind == "throttle")}"{name}"'
        subject += "" if key is None else f' at the key "{key}"'
        what = f"Unset {subject}" if n is None else f"Set {subject} to {n:,}"
        what += (f" per {per:.10g} s" if per else "") + (f" for {duration:.10g} s" if duration else "")
        self.log(what)
        return what

    def drain(self, process: Process) -> int:
        held = self.parts.drainer.drain(process)
        self.log(f"Drained the {process.name}")
        return held

    def release_process(self, process_id: int, family: Sequence[Process]) -> tuple[int, int]:
        processes, jobs = self.parts.jobs.release_process(process_id)
        name = next((f"the {each.name}" for each in family if each.id == process_id), f"process {process_id}")
        self.log(f"Gave up {name} for dead", jobs)
        return processes, jobs


def _matching(selection: Mapping[str, Any]) -> str:
    filters = []
    for name, value in selection.items():
        label = name.replace("_", " ")
        if name in _SHOWN_FILTERS:
            filters.append(f'{label} "{value}"')
        elif name in ("since", "until"):
            filters.append(f"{label} {_time(value)}")
        elif name == "args":
            filters += [f'argument "{each}"' for each in value]
        elif name != "positions":
            filters.append(label)
    return f"jobs by {', '.join(filters)}" if filters else "all jobs"


def _time(epoch: float) -> str:
    try:
        return iso(moment(epoch))
    except (ValueError, OverflowError, OSError):
        return f"{epoch:g} s from 1970"


def _storable(text: str) -> str:
    """No database takes half of a surrogate pair, and PostgreSQL takes no NUL."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")
