"""A worker's calls to sqlq_work. When one keeps failing, this finds the jobs at fault and records the others."""

import json
import logging
import time
from collections import deque

from pysqlq.errors import DatabaseError, Refused, is_outage
from pysqlq.runtime.halving import send_in_halves
from pysqlq.runtime.reconnecting import ReconnectingConnection
from pysqlq.runtime.shared_state import SEQ_AFTER_RELIEF, SharedState
from pysqlq.values.records import Claim

log = logging.getLogger("pysqlq")

_TRIES = 2
_SHORTEST_PAUSE, _LONGEST_PAUSE = 2.0, 30.0
# With this many outcomes that can't be recorded, the fault is not one job's, and running more would only add to them.
_MOST_SET_ASIDE = 100


class StaleWorker(Exception):
    """The process was given up for dead, so its claims are no longer its own."""


class WorkCalls:
    def __init__(self, database: ReconnectingConnection, process_id: int, shared: SharedState) -> None:
        self._database = database
        self._process_id = process_id
        self._shared = shared
        self._set_aside: dict[int, str] = {}
        self._retry_at = 0.0
        self.last_call_failed = False

    @property
    def may_claim(self) -> bool:
        return len(self._set_aside) < _MOST_SET_ASIDE

    @property
    def set_aside(self) -> int:
        return len(self._set_aside)

    def work(self, outcomes: list[str], idle: int, ahead: int, options: str | None) -> list[Claim]:
        """Records the outcomes, or sets aside those that can't be, and returns new claims."""
        self._shared.seq += 1
        if self._shared.is_relieved:  # The supervisor may send these outcomes too, which must meet no new claim.
            idle = ahead = 0
        claims = self._exchange(outcomes, idle, ahead, options)
        if self._set_aside:
            for claim in claims:  # A job that comes again had its outcome recorded after all.
                self._set_aside.pop(claim.id, None)
        return claims

    def _exchange(self, outcomes: list[str], idle: int, ahead: int, options: str | None) -> list[Claim]:
        try:
            claims = self._call(outcomes, idle, ahead, _TRIES, options)
        except DatabaseError as error:
            self.last_call_failed = True
            if not is_outage(error):
                self._shared.stalled_since = self._shared.stalled_since or time.monotonic()
            # If only the answer was lost, this gives its claims. If not, it keeps a late copy from taking effect.
            claims = self._repeat_empty(options)
            if not claims and outcomes:
                self._record_apart(outcomes, is_first_try=True)
            elif not claims:
                log.error("no job can be claimed: %s", error)
            return claims
        self.last_call_failed = False
        if outcomes or not self._set_aside:
            self._shared.stalled_since = 0
        return claims

    def retry_set_aside(self, *, at_once: bool = False) -> None:
        if self._set_aside and (at_once or time.monotonic() >= self._retry_at):
            outcomes, self._set_aside = list(self._set_aside.values()), {}
            self._record_apart(outcomes, is_first_try=False)

    def _call(
        self, outcomes: list[str], idle: int, ahead: int, tries: float, options: str | None = None
    ) -> list[Claim]:
        seq = int(self._shared.seq)
        try:
            return self._database.call(
                lambda store: store.work(self._process_id, seq, outcomes, idle, ahead, options), tries=tries
            )
        except Refused:
            if not self._shared.is_relieved or seq >= SEQ_AFTER_RELIEF:
                raise
        self._shared.seq = SEQ_AFTER_RELIEF  # The supervisor has made later calls in this worker's name.
        return self._call(outcomes, 0, 0, tries)

    def _repeat_empty(self, options: str | None = None) -> list[Claim]:
        """Only a call with options is told which of its claims have steps, or a time to start by."""
        try:
            return self._call([], 0, 0, float("inf"), options)
        except Refused as error:  # The call has nothing in it to object to, so it is the caller that is refused.
            raise StaleWorker from error

    def _record(self, outcomes: list[str]) -> DatabaseError | None:
        self._shared.seq += 1
        try:
            self._call(outcomes, 0, 0, 1)
        except DatabaseError as error:
            if isinstance(error, Refused):
                self._repeat_empty()
            return error
        self._shared.stalled_since = 0
        return None

    def _record_apart(self, outcomes: list[str], *, is_first_try: bool) -> None:
        """It claims nothing meanwhile, so sending an outcome twice is harmless."""
        started = time.monotonic()
        for outcome, error in send_in_halves(deque([outcomes]), self._record):
            job_id = json.loads(outcome)["id"]
            self._set_aside[job_id] = outcome
            if is_first_try and self.may_claim:
                log.error("the outcome of job %d can't be recorded, and will be tried again: %s", job_id, error)
        # A failure can be slow, as a wait for a lock is, so the other jobs get as much time before the next try.
        now = time.monotonic()
        self._retry_at = now + min(max(now - started, _SHORTEST_PAUSE), _LONGEST_PAUSE)
