"""How soon a worker promises to start each job that has a limit or a rate, or else to hand it back."""

import math
import time

_LEAST_SLACK = 0.03
# A job's code starts a moment after its thread has looked at the clock.
_MARGIN = 0.01
_TIME_IN_LINE = 0.07


class StartPromise:
    """A rate's window is longer by the promised time, so the promise is as short as the worker has lately kept."""

    def __init__(self, alive_threshold: float) -> None:
        # The jobs of a worker that is given up for dead lose their places, so none may start that late.
        self._longest = max(min(alive_threshold / 2, 60), _LEAST_SLACK)
        self._raised_slack = self._raised_at = self._call_seconds = 0.0

    def _slack(self) -> float:
        """What a miss has added halves every two seconds."""
        return max(self._raised_slack * math.pow(0.5, (time.monotonic() - self._raised_at) / 2), _LEAST_SLACK)

    def can_grow(self) -> bool:
        return self._slack() < self._longest

    def seconds(self, *, reading_ahead: bool) -> float:
        return round(min(self._slack() + 2 * self._call_seconds + _TIME_IN_LINE * reading_ahead, self._longest), 3)

    @staticmethod
    def start_by(sent_at: float, seconds: float) -> float:
        return sent_at + seconds - _MARGIN

    def call_took(self, seconds: float) -> None:
        self._call_seconds = max(min(seconds, 1), self._call_seconds / 2)

    def missed(self) -> None:
        self._raised_slack, self._raised_at = min(self._slack() * 3, 2 * self._longest), time.monotonic()
