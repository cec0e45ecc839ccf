"""A supervisor's calls for work in the name of a worker that can't make them."""

import json
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from pysqlq.errors import DatabaseError, Refused, is_outage
from pysqlq.runtime.halving import send_in_halves
from pysqlq.runtime.journal import Leftovers, in_calls
from pysqlq.store import Store

log = logging.getLogger("pysqlq")


class StandIn:
    def __init__(self, process_id: int, leftovers: Leftovers, more: list[str], *, after_seq: int) -> None:
        """It is to send what the worker's journal holds and then `more`, in calls numbered above after_seq."""
        self.process_id = process_id
        self._last_call, self._last_seq = leftovers.sent, leftovers.seq
        self._seq = max(leftovers.seq, after_seq)
        # Only a success is always safe to send again, since the last call may have claimed another job anew.
        successes = [each for each in leftovers.sent if json.loads(each)["outcome"] == "finished"]
        self.calls = deque(in_calls(successes + leftovers.unsent + more))

    def record(self, store: Store, on_progress: Callable[[], None]) -> None:
        """Makes the calls that are left. It can be called again after an outage."""

        def send(outcomes: list[str]) -> DatabaseError | None:
            self._seq += 1
            error = self._try(store, self._seq, outcomes)
            on_progress()
            return error

        if self._last_call:
            self._try(store, self._last_seq, self._last_call)
            self._last_call = []
        for failed, error in send_in_halves(self.calls, send):
            log.error("the outcome of job %d can't be recorded: %s", json.loads(failed)["id"], error)

    def _try(self, store: Store, seq: int, outcomes: list[str]) -> DatabaseError | None:
        try:
            with suppress(Refused):  # The process has been pruned, or a later call has been made.
                store.work(self.process_id, seq, outcomes, 0, 0)
        except DatabaseError as error:
            if is_outage(error):
                raise
            with suppress(DatabaseError):  # MariaDB lets some errors past a procedure's handler, and its rollback.
                store.link.run("ROLLBACK")
            return error
        return None
