"""A worker claims for its threads and for its event loop apart, so that neither waits while only the other is full."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from pysqlq.codec import to_json

# Looking for one lane's jobs reads past the other's backlog, so a lane rests this many times as long as a look takes.
_REST_FACTOR = 20


@dataclass(eq=False)
class Lane:
    tasks: str | None  # This is the choice of tasks that sqlq_work_on takes.
    has_more: bool = False  # This holds while each call is given all that it asks for.
    idle: int = 0
    ahead: int = 0
    _looked_at: float = 0.0
    _look_seconds: tuple[float, float] = (0.0, 0.0)

    def has_room(self) -> bool:
        return self.idle + self.ahead > 0

    def looked(self, seconds: float) -> None:
        self._looked_at, self._look_seconds = time.monotonic(), (self._look_seconds[1], seconds)

    def rest_left(self, shortest: float = 0.0) -> float:
        # One slow look may be no more than a hiccup, so the quicker of the last two counts.
        return self._looked_at + max(_REST_FACTOR * min(self._look_seconds), shortest) - time.monotonic()


class Lanes:
    def __init__(self, async_tasks: Iterable[str]) -> None:
        names = sorted(async_tasks)
        self.threads = Lane(to_json({"except": names}) if names else None, has_more=True)
        self.loop = Lane(to_json({"only": names}))
        self._all = [self.threads, self.loop] if names else [self.threads]  # The last to be given jobs is first.

    def with_room(self) -> list[Lane]:
        return [lane for lane in self._all if lane.has_room()]

    def with_idle_places(self) -> list[Lane]:
        return [lane for lane in self._all if lane.idle]

    def is_behind_backlog(self, lane: Lane) -> bool:
        return any(other.has_more for other in self._all if other is not lane)

    def next_in_turn(self) -> Lane | None:
        """The lane that has room and probably has jobs. If both do, they take turns."""
        return next((lane for lane in reversed(self._all) if lane.has_more and lane.has_room()), None)

    def likeliest(self) -> Lane | None:
        """The lane to claim for in a call that is being made anyway."""
        return next((lane for lane in self.with_room() if not self.is_behind_backlog(lane)), None)

    def was_given_jobs(self, lane: Lane) -> None:
        self._all.sort(key=lambda each: each is not lane)
