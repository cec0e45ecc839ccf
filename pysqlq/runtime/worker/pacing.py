"""How much a worker claims, and how long it waits. The worker says what happened, and does what this answers.

It does no I/O, and only the worker's own thread changes it. Six rules learn from what happened:

1. The read-ahead follows how long jobs and calls have lately taken.
2. Its ceiling follows how many claims the last calls gave.
3. The promise to start a job in time grows when it is missed.
4. A lane behind the other's backlog rests in proportion to what its looks cost.
5. The pause doubles with each claim or hint that comes to nothing.
6. Without hints, looks come sooner just after a claim.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pysqlq.config import WorkerSettings
from pysqlq.runtime.jitter import jittered
from pysqlq.values.records import Claim

# A worker holds no more claims than this, since all of them may have succeeded unrecorded when its host is lost.
_MOST_HELD = 1000
# With half of them in each call, the threads can work through one half while the other is exchanged.
_MOST_PER_CALL = _MOST_HELD // 2
_MOST_CHARACTERS_PER_CALL = 4_000_000
_HORIZON = 0.02
_LONGEST_CALL = 0.03
_MEMORY = 0.7  # An average keeps this share of itself at each new measurement.
_HAND_BACK_AFTER = 0.1

_LEAST_SLACK = 0.03
_SLACK_HALF_LIFE = 2.0
_LONGEST_PROMISE = 60
_TIME_IN_LINE = 0.07
_MARGIN = 0.01  # A job's code starts a moment after its thread has looked at the clock.

_GATHER_TIME = 0.001
_GATHER_TIME_WHEN_STOCKED = 0.008
# Looking for one lane's jobs reads past the other's backlog, so a lane rests this many times as long as a look takes.
_REST_FACTOR = 20
_SHORTEST_REST_WHILE_BUSY = 0.05
# A claim that got nothing may have kept jobs from the worker at their gate, so it rests this many times its duration.
_REST_AFTER_EMPTY_CLAIM = 4
_LONGEST_PAUSE_AFTER_FALSE_HINT = 0.02
PAUSE_AFTER_FAILED_CLAIM = 2.0
LONGEST_NAP = 0.25
LONGEST_SLEEP_WITH_UNSTARTED = _HAND_BACK_AFTER / 4


@dataclass(eq=False)
class Paced:
    """What pacing knows of one lane. Only `Pacing` changes it."""

    size: int  # The lane runs this many jobs at once.
    held: int = 0
    idle: int = 0  # Its room is for this many claims that can start at once,
    ahead: int = 0  # and for this many that would wait.
    has_more: bool = False  # The database's last answer suggests that it has more jobs for this lane.
    recent_jobs: float = 0.0
    recent_seconds: float = 0.0
    is_stalled: bool = False
    ceiling: int = 0
    usual_call: float = 0.0
    slow_call: float = 0.0
    raised_slack: float = 0.0
    raised_at: float = 0.0
    looked_at: float = 0.0
    look_seconds: tuple[float, float] = (0.0, 0.0)


L = TypeVar("L", bound=Paced)


class Pacing(Generic[L]):
    """A claim is counted in `kept` as it comes, and then is either taken off again, when it is handed back, or counted
    in `reported`, when its outcome is taken for a call. So `kept - reported` is what the worker still answers for.

    Its lane's `held` counts it from when it comes until it is handed back or its run time is known.
    """

    def __init__(
        self,
        duty: WorkerSettings,
        alive_threshold: float,
        clock: Callable[[], float] = time.monotonic,
        jitter: Callable[[float, float], float] = jittered,
    ) -> None:
        self.lanes: list[L] = []  # The last to be given jobs is first.
        self.kept = self.reported = 0
        self._duty = duty
        self._clock = clock
        self._jitter = jitter
        self._most_held = max(_MOST_HELD, duty.threads + duty.async_jobs)
        # The jobs of a worker that is given up for dead lose their places, so none may start that late.
        self._longest_promise = max(min(alive_threshold / 2, _LONGEST_PROMISE), _LEAST_SLACK)
        # A worker that was suspended may have been given up for dead, so even a plain claim is good only for so long.
        self.grace = alive_threshold / 4
        self._fruitless_pause = self._claimed_at = 0.0
        self._was_hinted = False

    def add(self, lane: L) -> None:
        """The first lane is claimed for at once, without a look. There are at most two."""
        lane.has_more, lane.ceiling = not self.lanes, lane.size
        self.lanes.append(lane)

    # What happened.

    def called(self, lane: L | None, outcomes: int, claims: list[Claim], seconds: float, *, has_failed: bool) -> None:
        """A call has sent that many outcomes, and has asked for all the lane's room."""
        if claims or outcomes:
            self._was_hinted, self._fruitless_pause = False, 0.0
        if lane is None:
            return
        given = len(claims)
        is_filled = given == lane.idle + lane.ahead
        lane.has_more = is_filled or has_failed
        lane.usual_call = _MEMORY * lane.usual_call + (1 - _MEMORY) * min(seconds, _LONGEST_CALL)
        lane.slow_call = max(min(seconds, 1), lane.slow_call / 2)
        if not claims:
            return
        self.kept += given
        lane.held += given
        self._claimed_at = self._clock()
        if lane is not self.lanes[0]:
            self.lanes.reverse()
        # Asking for far more than was last given would have the database look at jobs that it can't hand out. The
        # ceiling falls by degrees, and not after an empty call, since another worker may have been at the same gate.
        ceiling = max(2 * given + lane.size, lane.ceiling if is_filled else lane.ceiling * 3 // 4)
        characters = sum([len(claim.args) for claim in claims])
        lane.ceiling = min(ceiling, _MOST_CHARACTERS_PER_CALL * given // (characters or 1))

    def looked(self, lanes: list[L], seconds: float, *, has_found: bool) -> None:
        for lane in lanes:
            lane.looked_at, lane.look_seconds = self._clock(), (lane.look_seconds[1], seconds)
            lane.has_more = has_found and len(lanes) == 1  # A look for both does not say whose jobs it found.

    def ran(self, lane: L, run_times: list[float]) -> None:
        lane.held -= len(run_times)
        lane.recent_jobs = lane.recent_jobs * _MEMORY + len(run_times)
        lane.recent_seconds = lane.recent_seconds * _MEMORY + sum(run_times)
        lane.is_stalled = False

    def took_outcomes(self, count: int) -> None:
        self.reported += count

    def handed_back(self, lane: L, count: int, *, is_stalled: bool) -> None:
        """A lane that is stalled reads nothing ahead until one of its jobs has ended."""
        self.kept -= count
        lane.held -= count
        if is_stalled:
            lane.recent_jobs = lane.recent_seconds = 0.0
            lane.is_stalled = True

    def missed_promise(self, lane: L) -> None:
        lane.raised_slack, lane.raised_at = min(self._slack(lane) * 3, 2 * self._longest_promise), self._clock()

    def woke(self, *, by_hint: bool) -> None:
        self._was_hinted = by_hint

    # How much to claim, and for which lane.

    def measure_room(self, *, may_claim: bool, set_aside: int, blocked: L | None) -> None:
        """set_aside counts the outcomes that were reported and could not be recorded."""
        most = self._most_held - (self.kept - self.reported) - set_aside
        if self._duty.max_jobs:
            most = min(most, self._duty.max_jobs - self.kept)
        for lane in self.lanes:
            allowed = max(most, 0) if may_claim and lane is not blocked else 0
            lane.idle = min(max(lane.size - lane.held, 0), allowed)
            lane.ahead = min(self._read_ahead(lane), allowed - lane.idle)

    def _read_ahead(self, lane: L) -> int:
        """Enough at recent speeds for the horizon and the call that brings more, or the number that the user fixed."""
        if lane.is_stalled:
            return 0
        waiting = max(lane.held - lane.size, 0)
        if self._duty.read_ahead is not None:
            return max(self._duty.read_ahead - waiting, 0)
        target = lane.size * (_HORIZON + lane.usual_call) * lane.recent_jobs / (lane.recent_seconds or 1e-9)
        return max(min(int(min(target, _MOST_HELD)) - waiting, lane.ceiling, _MOST_PER_CALL), 0)

    def next_in_turn(self) -> L | None:
        """The lane that has room and probably has jobs. If both do, they take turns."""
        return next((lane for lane in reversed(self.lanes) if lane.has_more and lane.idle + lane.ahead), None)

    def likeliest(self) -> L | None:
        """The lane to claim for in a call that is being made anyway."""
        return next((lane for lane in self.lanes if lane.idle + lane.ahead and not self._is_behind(lane)), None)

    def idle_lanes(self) -> list[L]:
        return [lane for lane in self.lanes if lane.idle]

    def due_for_look(self, *, beside: L | None) -> list[L]:
        """A worker that one lane keeps busy never polls, so it looks for the other's jobs between calls."""
        waiting = [lane for lane in self.lanes if lane.idle and lane is not beside and not lane.has_more]
        return waiting and [lane for lane in waiting if self._rest_left(lane, _SHORTEST_REST_WHILE_BUSY) <= 0]

    def _is_behind(self, lane: L) -> bool:
        return any(other.has_more for other in self.lanes if other is not lane)

    # How long a claim may wait.

    def promise(self, lane: L) -> float:
        """How soon the worker will start each job that has a limit or a rate, or else hand it back.

        A rate's window is longer by this time, so it is as short as the worker has lately kept.
        """
        in_line = _TIME_IN_LINE if lane.ahead else 0
        return round(min(self._slack(lane) + 2 * lane.slow_call + in_line, self._longest_promise), 3)

    @staticmethod
    def start_by(sent_at: float, promise: float) -> float:
        return sent_at + promise - _MARGIN

    def can_promise_more(self, lane: L) -> bool:
        """Any thread may ask this."""
        return self._slack(lane) < self._longest_promise

    def _slack(self, lane: L) -> float:
        return max(lane.raised_slack * math.pow(0.5, (self._clock() - lane.raised_at) / _SLACK_HALF_LIFE), _LEAST_SLACK)

    @staticmethod
    def is_overdue(lane: L, longest_wait: float, *, is_live_loop: bool) -> bool:
        """Whether to hand back the unstarted claims. A loop that is only busy will come to as many as its size."""
        return longest_wait > _HAND_BACK_AFTER and (lane.held > lane.size or not is_live_loop)

    # How long the worker waits.

    @staticmethod
    def gathering(lane: L) -> tuple[float, int] | None:
        """Outcomes may gather after a claim, where that idles no thread. Gives for how long, and until how many."""
        if not lane.recent_jobs:
            return None
        each = lane.recent_seconds / lane.recent_jobs
        if not lane.has_more and lane.held * each < _GATHER_TIME:  # They will end sooner than another call would.
            return _GATHER_TIME, lane.held
        waiting = lane.held - lane.size
        if waiting > 1 and waiting * each / lane.size > _HORIZON / 2:
            return _GATHER_TIME_WHEN_STOCKED, waiting // 3 + 1
        return None

    def rest_before_look(self, lane: L) -> float:
        return min(max(self._rest_left(lane, 0), 0), LONGEST_NAP) if self._is_behind(lane) else 0

    def _rest_left(self, lane: L, shortest: float) -> float:
        # One slow look may be no more than a hiccup, so the quicker of the last two counts.
        return lane.looked_at + max(_REST_FACTOR * min(lane.look_seconds), shortest) - self._clock()

    def interval(self, *, gives_hints: bool, hears_every_change: bool) -> float:
        """The longest time from one look to the next."""
        interval = self._jitter(self._duty.polling_interval, 0.6)
        if not gives_hints:  # Jobs come in bursts, so the next look comes sooner just after a claim.
            return min(interval, max((self._clock() - self._claimed_at) / 8, interval / 10))
        if hears_every_change:  # Here waiting for a hint is itself a poll, and a cheaper one.
            return 5 * self._duty.polling_interval
        return interval

    def pause_after_empty_claim(self, seconds: float, interval: float) -> float:
        """Other workers are claiming the ready jobs, or those have just become waiters."""
        self._fruitless_pause = max(self._fruitless_pause, _REST_AFTER_EMPTY_CLAIM * seconds)
        # A claim that parks a backlog is slow, and misses changes meanwhile, so it counts for up to half the interval.
        longest = min(interval, self._duty.polling_interval)
        return self._back_off(max(longest - seconds, longest / 2))

    def pause_after_empty_look(self, interval: float) -> float | None:
        """How long to heed no hint. A flood of jobs for other workers must not keep this one spinning."""
        if self._was_hinted:
            return self._back_off(min(interval, _LONGEST_PAUSE_AFTER_FALSE_HINT))
        self._fruitless_pause = 0.0
        return None

    def _back_off(self, longest: float) -> float:
        pause, self._fruitless_pause = self._fruitless_pause, min(self._fruitless_pause * 2 + 0.0005, 60)
        return min(pause, longest)
