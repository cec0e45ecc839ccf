"""When to start the next child for one duty: at once after an ordinary end, and ever later while starts fail."""

import time

from pysqlq.runtime.role import Duty, kind_of
from pysqlq.runtime.supervisor.children import Child

_LONGEST_PAUSE = 30.0


class RestartPolicy:
    def __init__(self, duty: Duty, *, is_spare: bool = False) -> None:
        self.duty = duty
        self.is_spare = is_spare
        self.child: Child | None = None
        self._failed_starts = 0
        self._start_at = 0.0

    def is_due(self) -> bool:
        return self.child is None and time.monotonic() >= self._start_at

    def child_ended(self, *, failed: bool) -> float:
        """Returns the pause before the next start, which doubles while starts keep failing."""
        self.child = None
        self._failed_starts = self._failed_starts + 1 if failed else 0
        pause = min(0.25 * 2 ** min(self._failed_starts, 10), _LONGEST_PAUSE) if failed else 0.0
        self._start_at = time.monotonic() + pause
        return float(pause)

    def problem(self, has_booted_before: bool) -> str | None:
        """Why a liveness probe should fail. An ordinary replacement is no reason."""
        if self.child and self.child.shared.booted:
            return self.child.lack_of_progress()
        if self._failed_starts:
            return f"a {kind_of(self.duty)} has failed to start {self._failed_starts} times in a row"
        return None if has_booted_before else f"a {kind_of(self.duty)} has not finished starting"
