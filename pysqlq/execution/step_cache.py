"""Keeps the steps of jobs that resume often, so that a long loop of sleeps does not read them all for each run."""

from collections import OrderedDict

from pysqlq.execution.caught import BESIDE
from pysqlq.store import Store
from pysqlq.values.records import Step

_FEWEST_STEPS = 16  # Fewer are read again in the one call.
_MOST_BYTES = 32 * 2**20
_BYTES_PER_STEP = 400


class StepCache:
    def __init__(self) -> None:
        self._jobs: OrderedDict[int, tuple[list[Step], int]] = OrderedDict()  # Each has its steps and their size.
        self._bytes = 0

    def load(self, store: Store, job_id: int) -> list[Step]:
        """Gives all that the job has stored."""
        settled, size = self._jobs.pop(job_id, ([], 0))
        self._bytes -= size
        rest = _read_after(store, job_id, settled[-1]) if settled else None
        if rest is None:
            settled, size, rest = [], 0, store.list_steps(job_id)
        found = [*settled, *rest]
        for step in rest:
            # Only these can change by themselves. Any other step is deleted with all later ones.
            if step.state == "waiting" or (step.state == "failed" and BESIDE in (step.value or "")):
                break
            if step.name is not None:
                settled.append(step)
                size += _BYTES_PER_STEP + len(step.value or "")
        if len(settled) >= _FEWEST_STEPS:
            self._jobs[job_id] = settled, size
            self._bytes += size
        while self._bytes > _MOST_BYTES:
            self._bytes -= self._jobs.popitem(last=False)[1][1]
        return found


def _read_after(store: Store, job_id: int, known: Step) -> list[Step] | None:
    """The checkpoint and the later steps, or None if the job has been restarted since that one was stored."""
    count = 4
    while True:
        found = store.list_steps(job_id, count)
        first = next((step.position for step in found if step.name is not None), 0)
        if first <= known.position or len(found) < count:
            return [step for step in found if not 0 < step.position <= known.position] if known in found else None
        count += first - known.position
