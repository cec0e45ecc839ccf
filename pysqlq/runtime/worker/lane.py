"""A worker claims for its threads and for its event loop apart, so that neither waits while only the other is full."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from pysqlq.errors import Snooze
from pysqlq.execution.context import RunningJob
from pysqlq.runtime.worker.pacing import Paced, Pacing
from pysqlq.values.plain import to_json
from pysqlq.values.records import Claim


class Lane(Paced):
    """The worker's own thread gives it claims and takes them back. Any thread may take the next claim to start it."""

    def __init__(
        self, size: int, choice: dict[str, list[str]], pacing: Pacing["Lane"], on_end: Callable[[], None]
    ) -> None:
        """choice has the members of sqlq_work_on's options that choose this lane's tasks."""
        super().__init__(size)
        self._choice = "".join(f'"{name}":{to_json(tasks)},' for name, tasks in choice.items())
        self._pacing = pacing
        self.on_end = on_end  # This is called when a job has ended, or has turned out to be late.
        self.was_late = False  # A job sets this if its promised time passed while its arguments were loaded.
        self.run_times: deque[float] = deque()  # Each job adds its own as it ends.
        self._waiting: SimpleQueue[tuple[Claim, float] | None] = SimpleQueue()
        self.count_unstarted = self._waiting.qsize
        self._late: deque[Claim] = deque()
        self.recalled: deque[Claim] = deque()  # Unlike the late ones, these say nothing about the promise.
        self._given = 0
        # Each entry is when some claims came, and the value of _given after them.
        self._arrivals: deque[tuple[float, int]] = deque()

    def options(self, start_within: float) -> str:
        return f'{{{self._choice}"start_within":{start_within}}}'

    def give(self, claims: list[Claim], start_by: float) -> None:
        self._given += len(claims)
        self._arrivals.append((time.monotonic(), self._given))
        for claim in claims:
            self._waiting.put((claim, start_by))

    def next(self, *, wait: bool) -> tuple[Claim, float] | None:
        """Gives a claim with its start_by. Gives None if there is no claim, or after `end_waits`."""
        try:
            while item := self._waiting.get(wait):
                claim, start_by = item
                if (now := time.monotonic()) <= start_by:
                    return item
                # After start_by, its place at a limit or a rate may have passed to another job.
                if not (claim.holds_slot or claim.is_timed) and now <= start_by + self._pacing.grace:
                    return item
                self._late.append(claim)
                self.on_end()
        except Empty:
            pass
        return None

    def hold_to_promise(self, job: RunningJob, start_by: float) -> None:
        """Loading its arguments can make a job late. One that no promise is long enough for runs all the same."""

        def is_late() -> bool:
            if late := time.monotonic() > start_by and self._pacing.can_promise_more(self):
                self.was_late = True
            return late

        job.is_late = is_late

    def note_error(self, error: BaseException) -> None:
        """Among the claims that were read ahead may be some with the key that this job is about to pause."""
        if isinstance(error, Snooze) and error.pause_key:
            self.recalled.extend(self.take_back())

    def end_waits(self) -> None:
        for _ in range(self.size):
            self._waiting.put(None)

    def longest_wait(self) -> float:
        """How long the oldest claim has been here."""
        started = self._given - self.count_unstarted()
        while self._arrivals and self._arrivals[0][1] <= started:
            self._arrivals.popleft()
        return time.monotonic() - self._arrivals[0][0] if self._arrivals else 0.0

    def take_late(self) -> list[Claim]:
        return [self._late.popleft() for _ in range(len(self._late))]

    def take_back(self) -> list[Claim]:
        claims = []
        with suppress(Empty):
            while item := self._waiting.get_nowait():
                claims.append(item[0])
        return claims
