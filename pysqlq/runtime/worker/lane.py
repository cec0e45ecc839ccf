"""A worker claims for its threads and for its event loop apart, so that neither waits while only the other is full."""

import time
from collections import deque
from collections.abc import Callable

from pysqlq.codec import to_json
from pysqlq.execution.context import RunningJob
from pysqlq.runtime.worker.pacing import Paced
from pysqlq.runtime.worker.unstarted import UnstartedClaims


class Lane(Paced):
    """Adds what passes between the worker's own thread and the lane's jobs."""

    def __init__(
        self,
        size: int,
        choice: dict[str, list[str]],
        unstarted: UnstartedClaims,
        can_promise_more: Callable[["Lane"], bool],
    ) -> None:
        """choice has the members of sqlq_work_on's options that choose this lane's tasks."""
        super().__init__(size)
        self._choice = "".join(f'"{name}":{to_json(tasks)},' for name, tasks in choice.items())
        self._can_promise_more = can_promise_more
        self.unstarted = unstarted
        self.was_late = False  # A job sets this if its promised time passed while its arguments were loaded.
        self.run_times: deque[float] = deque()  # Each job adds its own as it ends.

    def options(self, start_within: float) -> str:
        return f'{{{self._choice}"start_within":{start_within}}}'

    def hold_to_promise(self, job: RunningJob, start_by: float) -> None:
        """Loading its arguments can make a job late. One that no promise is long enough for runs all the same."""

        def is_late() -> bool:
            if late := time.monotonic() > start_by and self._can_promise_more(self):
                self.was_late = True
            return late

        job.is_late = is_late
