"""Finding and counting the jobs that pass a selection. Each call to the database reads a bounded number."""

import itertools
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pysqlq.client.connections import Connections
from pysqlq.client.managing.filters import for_sql
from pysqlq.tasks.registry import Registry
from pysqlq.values.records import MAX_ID, JobSummary

_FIRST_PAGE = 200
_LARGEST_PAGE = 10_000


class Page(NamedTuple):
    jobs: list[JobSummary]
    next_id: int | None  # The search can go on from this id. It is None if nothing more matches.
    ran_out_of_time: bool


class Finder:
    def __init__(self, registry: Registry, connections: Connections) -> None:
        self._registry = registry
        self._connections = connections
        self._store = connections.store

    def selection(self, filters: Mapping[str, Any]) -> dict[str, Any]:
        self._connections.require_own(filters.get("batch"))
        return for_sql(filters, self._registry)

    def matching(self, selection: Mapping[str, Any], after_id: int = 0) -> Iterator[JobSummary]:
        """The jobs are those of this context's database, though they may be read after its block has ended."""
        next_page = self._connections.bound(self._pages(selection, after_id).__next__)
        return itertools.chain.from_iterable(iter(next_page, None))

    def _pages(self, selection: Mapping[str, Any], after_id: int) -> Iterator[list[JobSummary]]:
        low_id: int | None = min(max(after_id + 1, 0), MAX_ID)
        size = _FIRST_PAGE
        while low_id is not None:
            with self._store() as store:
                jobs, low_id = store.find_jobs(selection, low_id, MAX_ID, newest_first=False, page_size=size)
            yield jobs
            if len(jobs) == size:  # Many callers want only the first few.
                size = min(8 * size, _LARGEST_PAGE)

    def page(self, selection: Mapping[str, Any], start: int, size: int, *, newest_first: bool, seconds: float) -> Page:
        """The jobs from the id `start` on, down or up, as far as they can be found in that time."""
        found: list[JobSummary] = []
        next_id: int | None = min(max(start, 0), MAX_ID)
        deadline = time.monotonic() + seconds
        while next_id is not None:
            low_id, high_id = (0, next_id) if newest_first else (next_id, MAX_ID)
            with self._store() as store:
                jobs, next_id = store.find_jobs(
                    selection, low_id, high_id, newest_first=newest_first, page_size=size + 1 - len(found)
                )
            found += jobs
            if len(found) > size:
                return Page(found[:size], found[size].id, ran_out_of_time=False)
            if time.monotonic() > deadline:
                break
        return Page(found, next_id, ran_out_of_time=next_id is not None)

    def ids(
        self, action: str | None, selection: Mapping[str, Any], low_id: int, high_id: int, seconds: float = math.inf
    ) -> tuple[list[int], bool]:
        """Those of the jobs that an action would reach, in order, and whether there was time to look at all."""
        found: list[int] = []
        next_id: int | None = low_id
        deadline = time.monotonic() + seconds
        while next_id is not None:
            with self._store() as store:
                more, next_id = store.count_matching(action, selection, next_id, high_id)
            found += more
            if time.monotonic() > deadline:
                break
        return found, next_id is None
