"""Frees the other jobs of a worker that one job has frozen by holding the GIL. Those that are running stay.

The worker may wake at any moment. Once it is marked as relieved it starts and claims nothing, so what is neither
running nor in its journal after that can go to others.
"""

import json
from collections.abc import Callable, Iterator

from pysqlq.execution.outcomes import outcome
from pysqlq.runtime.journal import Leftovers, in_calls, read_leftovers
from pysqlq.runtime.shared_state import RELIEF_SEQ
from pysqlq.runtime.supervisor.children import Child
from pysqlq.runtime.supervisor.stand_in import StandIn
from pysqlq.store import Store
from pysqlq.values.records import MAX_ID

_PAGE_SIZE = 10_000


class Relief:
    def __init__(self, process_id: int, running: list[int], leftovers: Leftovers) -> None:
        self._stand_in = StandIn(process_id, leftovers, [], after_seq=RELIEF_SEQ)
        self._started = {*running, *(json.loads(each)["id"] for each in leftovers.sent + leftovers.unsent)}
        # Even an empty call waits for one of the worker's that is under way, and shuts out one that is yet to come.
        self._stand_in.calls.append([])

    def record(self, store: Store, on_progress: Callable[[], None]) -> None:
        """It can be called again after an outage."""
        self._stand_in.record(store, on_progress)
        unstarted = [outcome(job_id, "released") for job_id in self._claims(store) if job_id not in self._started]
        self._stand_in.calls += in_calls(unstarted)
        self._stand_in.record(store, on_progress)

    def _claims(self, store: Store) -> Iterator[int]:
        low_id: int | None = 0
        while low_id is not None:
            jobs, low_id = store.find_jobs(
                {"state": "claimed"}, low_id, MAX_ID, newest_first=False, page_size=_PAGE_SIZE
            )
            yield from (job.id for job in jobs if job.process_id == self._stand_in.process_id)


def relief_of(child: Child) -> Relief | None:
    """Gives None if the journal is changing, or lacks some outcome."""
    shared = child.shared
    # These come first, as a job enters the journal before it leaves.
    running = [job.job_id for job in shared.running()]
    try:
        leftovers = read_leftovers(shared)
        is_steady = leftovers == read_leftovers(shared) and not shared.set_aside
        return Relief(child.process_id, running, leftovers) if is_steady else None
    except ValueError:
        return None
