"""A ready-made `retry_in`."""

import math
import random
from dataclasses import dataclass

from pysqlq.config import values
from pysqlq.config.values import checked
from pysqlq.errors import ConfigError
from pysqlq.values.durations import Seconds, in_seconds

_random = random.SystemRandom()  # A job may have seeded the module's own generator.


@dataclass(frozen=True)
class Backoff:
    """Waits `first` after the first attempt, and `factor` times as long after each later one, up to `max`.

    With jitter each wait is cut by up to half, so that jobs which failed together don't return together.
    """

    first: Seconds
    factor: float = 2
    max: Seconds = 3600
    jitter: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "first", checked("a Backoff's first wait", values.seconds(0.001), self.first))
        object.__setattr__(self, "max", checked("a Backoff's max", values.seconds(0.001), self.max))
        checked("a Backoff's jitter", values.flag, self.jitter)
        if type(self.factor) not in (int, float) or not 1 <= self.factor < math.inf:
            raise ConfigError("a Backoff's factor must be a number, at least 1")
        if in_seconds(self.max) < in_seconds(self.first):
            raise ConfigError(f"a Backoff's max, {self.max} s, must be at least its first wait")

    def __call__(self, attempt: int, _error: object = None) -> float:
        try:
            wait = min(in_seconds(self.first) * math.pow(self.factor, attempt - 1), in_seconds(self.max))
        except OverflowError:
            wait = in_seconds(self.max)
        return float(wait * (_random.uniform(0.5, 1) if self.jitter else 1))
