"""How a worker with an idle lane looks for jobs."""

import logging
import time
from collections.abc import Callable

from pysqlq.runtime.reconnecting import ReconnectingConnection
from pysqlq.runtime.role import Role
from pysqlq.runtime.worker.lane import Lane
from pysqlq.runtime.worker.pacing import Pacing
from pysqlq.runtime.worker.sleeper import Sleeper

log = logging.getLogger("pysqlq")


class Poller:
    def __init__(self, role: Role, hints: ReconnectingConnection, pacing: Pacing[Lane], sleeper: Sleeper) -> None:
        self._role = role
        self._hints = hints
        self._pacing = pacing
        self._sleep = sleeper.sleep

    def poll(self, lanes: list[Lane], claim: Callable[[Lane], int]) -> None:
        """Only reads, unless there is something to claim."""
        pacing, hints = self._pacing, self._hints
        if rest := pacing.rest_before_look(lanes[0]):
            self._sleep(rest)
            return
        interval = pacing.interval(gives_hints=hints.gives_hints, hears_every_change=hints.hears_every_change)
        wait = self.look(lanes)
        if not self._role.settings.silence_polling:
            log.info("polled: %s", "jobs are ready" if wait == 0 else "nothing to do")
        if wait == 0:
            started = time.monotonic()
            if not any(map(claim, lanes)):
                self._sleep(pacing.pause_after_empty_claim(time.monotonic() - started, interval))
            return
        if wait is not None:
            interval = min(wait, interval)
        if (pause := pacing.pause_after_empty_look(interval)) is not None:
            self._sleep(pause)
        pacing.woke(by_hint=self._sleep(interval, for_hints=True))

    def look(self, lanes: list[Lane]) -> float | None:
        """Gives the seconds until there may be a job for these lanes, if that is known."""
        options, started = lanes[0].options(0) if len(lanes) == 1 else None, time.monotonic()
        wait = self._role.database.call(lambda store: store.peek(self._role.process_id, options))
        self._pacing.looked(lanes, time.monotonic() - started, has_found=wait == 0)
        return wait
