"""Order, debounce, fairness and expiry as declared. The database enforces them; only their keys are computed here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pysqlq.config import values
from pysqlq.config.values import checked
from pysqlq.errors import ConfigError
from pysqlq.tasks.limits import Key, check_key
from pysqlq.values.durations import Seconds


@dataclass(frozen=True)
class Order:
    """Jobs with one key run one at a time, in the order in which they were enqueued."""

    key: Key = None
    group: str | None = None
    on_failure: Literal["hold", "continue"] = "hold"

    def __post_init__(self) -> None:
        object.__setattr__(self, "group", check_key("an Order", self.key, self.group))
        if self.on_failure not in ("hold", "continue"):
            raise ConfigError('an Order\'s on_failure must be "hold" or "continue"')


@dataclass(frozen=True)
class Debounce:
    """Enqueues with one key become one job, which runs `wait` after the last and at most `max_wait` after the first."""

    wait: Seconds
    key: Key = None
    max_wait: Seconds | None = None

    def __post_init__(self) -> None:
        check_key("a Debounce", self.key, None)
        object.__setattr__(self, "wait", checked("a Debounce's wait", values.seconds(0), self.wait))
        max_wait = checked("a Debounce's max_wait", values.optional(values.seconds(0.001)), self.max_wait)
        object.__setattr__(self, "max_wait", max_wait)


class ComputedKey(NamedTuple):
    """An enqueue option that is the prefix, and then what `source` makes of a job's arguments."""

    source: str | Callable[..., Any]
    prefix: str = ""


def split_terms(task: str, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, ComputedKey]]:
    """The enqueue options that a task's order, debounce and fair key give every job, and those that each computes."""
    fixed: dict[str, Any] = {}
    computed = {}
    if order := options.get("order"):
        if options.get("aliases") and not order.group:  # Its keys would change with its name, and so start new lines.
            raise ConfigError(
                f'task "{task}" has aliases, so its Order needs group=, with the name that its waiting jobs have'
            )
        fixed["order_on_failure"] = order.on_failure
        if order.key is None:
            fixed["order_key"] = order.group or task
        else:
            computed["order_key"] = ComputedKey(order.key, f"{order.group or task}/")
    if debounce := options.get("debounce"):
        for name in options.keys() & {"wait", "run_at", "unique_key"}:
            raise ConfigError(f'task "{task}": give debounce or {name}, not both')
        fixed["wait"] = debounce.wait
        if debounce.max_wait is not None:
            fixed["max_wait"] = debounce.max_wait
        if debounce.key is None:
            fixed["debounce_key"] = task
        else:
            computed["debounce_key"] = ComputedKey(debounce.key)
    if "fair_key" in options:
        computed["fair_key"] = ComputedKey(options["fair_key"])
    return fixed, computed
