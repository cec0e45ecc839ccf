"""A worker claims for its threads and for its event loop apart, so that neither waits while only the other is full."""

import time
from collections import deque
from collections.abc import Callable, Iterable

from pysqlq.codec import to_json
from pysqlq.config import WorkerSettings
from pysqlq.execution.context import RunningJob
from pysqlq.runtime.worker.read_ahead import ReadAhead
from pysqlq.runtime.worker.start_promise import StartPromise
from pysqlq.runtime.worker.unstarted import UnstartedClaims
from pysqlq.values.records import Claim

# Looking for one lane's jobs reads past the other's backlog, so a lane rests this many times as long as a look takes.
_REST_FACTOR = 20


class Lane:
    def __init__(
        self, choice: str, places: int, read_ahead: int | None, alive_threshold: float, on_late: Callable[[], None]
    ) -> None:
        """choice is the members of sqlq_work_on's options that choose this lane's tasks."""
        self._choice = choice
        self.places = places
        self.unstarted = UnstartedClaims(alive_threshold, on_late)
        self.read_ahead = ReadAhead(places, read_ahead)
        self.promise = StartPromise(alive_threshold)
        self.was_late = False  # A job sets this if its promised time passed while its arguments were loaded.
        self.run_times: deque[float] = deque()  # Each job adds its own as it ends.
        self.held = 0  # This counts the claims that wait here or run, or whose run times have not been collected.
        self.has_more = False  # This holds while each call is given all that it asks for.
        self.idle = self.ahead = 0
        self._looked_at = 0.0
        self._look_seconds = (0.0, 0.0)

    def options(self, start_within: float) -> str:
        return f'{{{self._choice}"start_within":{start_within}}}'

    def give(self, claims: list[Claim], start_by: float) -> None:
        self.held += len(claims)
        self.unstarted.give(claims, start_by)

    def hold_to_promise(self, job: RunningJob, start_by: float) -> None:
        """Loading its arguments can make a job late. One that no promise is long enough for runs all the same."""

        def is_late() -> bool:
            if late := time.monotonic() > start_by and self.promise.can_grow():
                self.was_late = True
            return late

        job.is_late = is_late

    def collect_run_times(self) -> None:
        if run_times := [self.run_times.popleft() for _ in range(len(self.run_times))]:
            self.held -= len(run_times)
            self.read_ahead.ran(len(run_times), sum(run_times))

    def measure_room(self, most: int) -> None:
        spare = self.places - self.held
        self.idle = min(max(spare, 0), most)
        self.ahead = min(self.read_ahead.amount(max(-spare, 0)), most - self.idle)

    def has_room(self) -> bool:
        return self.idle + self.ahead > 0

    def looked(self, seconds: float) -> None:
        self._looked_at, self._look_seconds = time.monotonic(), (self._look_seconds[1], seconds)

    def rest_left(self, shortest: float = 0.0) -> float:
        # One slow look may be no more than a hiccup, so the quicker of the last two counts.
        return self._looked_at + max(_REST_FACTOR * min(self._look_seconds), shortest) - time.monotonic()


class Lanes:
    def __init__(
        self, duty: WorkerSettings, alive_threshold: float, async_tasks: Iterable[str], on_late: Callable[[], None]
    ) -> None:
        names = sorted(async_tasks)
        self.threads = Lane(
            f'"except":{to_json(names)},' if names else "", duty.threads, duty.read_ahead, alive_threshold, on_late
        )
        self.threads.has_more = True
        self.loop = Lane(f'"only":{to_json(names)},', duty.async_jobs, duty.read_ahead, alive_threshold, on_late)
        self.all = [self.threads, self.loop] if names else [self.threads]  # The last to be given jobs is first.

    def with_room(self) -> list[Lane]:
        return [lane for lane in self.all if lane.has_room()]

    def with_idle_places(self) -> list[Lane]:
        return [lane for lane in self.all if lane.idle]

    def is_behind_backlog(self, lane: Lane) -> bool:
        return any(other.has_more for other in self.all if other is not lane)

    def next_in_turn(self) -> Lane | None:
        """The lane that has room and probably has jobs. If both do, they take turns."""
        return next((lane for lane in reversed(self.all) if lane.has_more and lane.has_room()), None)

    def likeliest(self) -> Lane | None:
        """The lane to claim for in a call that is being made anyway."""
        return next((lane for lane in self.with_room() if not self.is_behind_backlog(lane)), None)

    def was_given_jobs(self, lane: Lane) -> None:
        self.all.sort(key=lambda each: each is not lane)
