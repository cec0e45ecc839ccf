"""Concurrency limits and rates as declared. The database enforces them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pysqlq.config import values
from pysqlq.config.values import checked
from pysqlq.errors import ConfigError
from pysqlq.values.durations import Seconds

Key = str | Callable[..., Any] | None


def check_key(rule: str, key: Key, group: str | None) -> str | None:
    """Returns the group as it is stored."""
    if not (key is None or isinstance(key, str) or callable(key)):
        raise ConfigError(f"{rule}'s key must be the name of an argument, or a callable of the arguments")
    name: str | None = checked(f"{rule}'s group", values.optional(values.name), group)
    return name


@dataclass(frozen=True)
class Limit:
    """At most `to` jobs with one key run at once. After `duration` a slot lapses, even if its job still runs.

    A job that finds the limit full waits for a place or, with on_conflict="discard", is deleted.
    """

    to: int = 1
    key: Key = None
    group: str | None = None
    duration: Seconds | None = None
    on_conflict: Literal["block", "discard"] = "block"

    def __post_init__(self) -> None:
        object.__setattr__(self, "to", checked("a Limit's size", values.integer(1), self.to))
        object.__setattr__(self, "group", check_key("a Limit", self.key, self.group))
        duration = checked("a Limit's duration", values.optional(values.seconds(0.001)), self.duration)
        object.__setattr__(self, "duration", duration)
        if self.on_conflict not in ("block", "discard"):
            raise ConfigError('a Limit\'s on_conflict must be "block" or "discard"')


@dataclass(frozen=True)
class Rate:
    """At most n jobs with one key start in any window of `per` seconds."""

    n: int
    per: Seconds = 1
    key: Key = None
    group: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", checked("a Rate's count", values.integer(1), self.n))
        object.__setattr__(self, "group", check_key("a Rate", self.key, self.group))
        object.__setattr__(self, "per", checked("a Rate's per", values.seconds(0.001), self.per))
