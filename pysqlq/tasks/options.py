"""The options of a task and of one enqueue."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Literal, TypedDict

from pysqlq.codec import Codec
from pysqlq.config import values
from pysqlq.config.values import Check, checked
from pysqlq.errors import ConfigError, EnqueueError, suggest
from pysqlq.tasks.backoff import Backoff
from pysqlq.tasks.keys import key_text
from pysqlq.tasks.limits import Limit, Rate
from pysqlq.tasks.pending import JobHandle, tie_to
from pysqlq.tasks.signatures import require_parameters
from pysqlq.tasks.terms import Debounce, Order
from pysqlq.values.durations import EXAMPLE, Seconds, in_seconds
from pysqlq.values.plain import plain

JobOrId = JobHandle[Any] | int
ErrorTypes = type[BaseException] | tuple[type[BaseException], ...]


class _CommonOptions(TypedDict, total=False):
    queue: str | Callable[..., str | None] | None
    priority: int | Callable[..., int | None] | None
    wait: Seconds | Callable[..., Seconds | None] | None
    run_at: datetime | str | Callable[..., datetime | None] | None
    unique_key: object
    max_attempts: int | None
    max_run_time: Seconds | None
    expires_in: Seconds | Callable[..., Seconds | None] | None


class EnqueueOptions(_CommonOptions, total=False):
    concurrency_key: object
    concurrency_limit: int | None
    meta: Mapping[str, Any] | None
    after: JobOrId | Iterable[JobOrId] | None
    when: Literal["succeeded", "failed", "ended"] | None
    batch: JobOrId | None
    order_key: object
    order_on_failure: Literal["hold", "continue"] | None
    debounce_key: object
    max_wait: Seconds | None
    fair_key: object
    expires_at: datetime | str | None
    connection: object
    client: object


class TaskOptions(_CommonOptions, total=False):
    name: str
    aliases: Iterable[str]
    retry_in: Seconds | Callable[[int, Any], Seconds | datetime | None] | None
    retry_on: ErrorTypes | None
    discard_on: ErrorTypes | None
    destroy_failed_jobs: bool | None
    rerun_interrupted: bool
    transactional: bool
    limit: Limit | None
    rate: Rate | None
    order: Order | None
    debounce: Debounce | None
    fair_key: str | Callable[..., Any] | None
    enqueue_after_transaction_commit: bool | None


PLACEMENT = ("queue", "priority", "wait", "run_at", "unique_key", "expires_in")
_ALTERNATIVES = {"wait": "run_at", "run_at": "wait", "expires_in": "expires_at", "expires_at": "expires_in"}
_DURATIONS = ("wait", "max_run_time", "max_wait", "expires_in")


def _or_callable(check: Check) -> Check:
    return lambda value: value if callable(value) else check(value)


def _instance(cls: type, what: str) -> Check:
    def check(value: Any) -> Any:
        if not isinstance(value, cls) or (isinstance(value, datetime) and value.utcoffset() is None):
            raise ConfigError(f"must be {what}")
        return value

    return check


def _error_types(value: Any) -> tuple[type[BaseException], ...]:
    types = tuple(value) if isinstance(value, tuple | list) else (value,)
    if not all(isinstance(cls, type) and issubclass(cls, BaseException) for cls in types):
        raise ConfigError("must be an exception class, or a tuple of them")
    return types


def _former_names(value: Any) -> tuple[str, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise ConfigError('must be a list of names, such as ["old_name"]')
    return tuple(map(values.name, value))


def _aware_time(value: Any) -> Any:
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        moment = None
    return _instance(datetime, "a datetime with a time zone")(moment)


_TASK_CHECKS: dict[str, Check] = {
    "name": values.name,
    "aliases": _former_names,
    "queue": _or_callable(values.name),
    "priority": _or_callable(values.priority),
    "wait": _or_callable(values.seconds(0)),
    "run_at": _or_callable(_aware_time),
    "unique_key": _or_callable(values.key),
    "max_attempts": values.integer(1),
    "max_run_time": values.seconds(0.001),
    "retry_in": _or_callable(values.seconds(0)),
    "retry_on": _error_types,
    "discard_on": _error_types,
    "destroy_failed_jobs": values.flag,
    "rerun_interrupted": values.flag,
    "transactional": values.flag,
    "limit": _instance(Limit, "a Limit"),
    "rate": _instance(Rate, "a Rate"),
    "order": _instance(Order, "an Order"),
    "debounce": _instance(Debounce, "a Debounce"),
    "fair_key": _or_callable(_instance(str, "the name of an argument, or a callable of the arguments")),
    "expires_in": _or_callable(values.seconds(0.001)),
    "enqueue_after_transaction_commit": values.flag,
}


def check_task_options(task: str, options: Mapping[str, Any]) -> dict[str, Any]:
    for name in options.keys() - _TASK_CHECKS.keys():
        raise ConfigError(f'task "{task}": unknown option "{name}"{suggest(name, _TASK_CHECKS)}')
    given = {name: value for name, value in options.items() if value is not None}
    if "wait" in given and "run_at" in given:
        raise ConfigError(f'task "{task}": give wait or run_at, not both')
    for name, value in given.items():
        if inspect.iscoroutinefunction(getattr(value, "key", value)):
            raise ConfigError(f'task "{task}": {name} must be computed by a plain function, not an async one')
    if callable(retry_in := given.get("retry_in")):
        if retry_in is Backoff:
            raise ConfigError(f'task "{task}": retry_in must be given a first wait, as in Backoff(2)')
        require_parameters(f'task "{task}": retry_in', retry_in, "attempt", "error")
    return {name: checked(f'task "{task}": {name}', _TASK_CHECKS[name], value) for name, value in given.items()}


def overlaid(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """An option that is given also replaces the one that says the same thing in another way."""
    replaced = [_ALTERNATIVES[name] for name in _ALTERNATIVES.keys() & given.keys() if given[name] is not None]
    return {name: value for name, value in defaults.items() if name not in replaced} | dict(given)


def require_client(options: Mapping[str, Any], client: object) -> None:
    if options.get("client") not in (None, client):
        raise EnqueueError(
            "client= names another client than the one that has the job; "
            "only a task of a TaskSet can choose among clients, with using(client=...).delay(...)"
        )


def to_sql_options(options: Mapping[str, Any], codec: Codec) -> dict[str, Any]:
    """As JSON values, but for handles that have no id yet. Whether they are valid is for the database to say."""
    converted = {}
    for name, value in options.items():
        if name not in EnqueueOptions.__optional_keys__:
            raise EnqueueError(f'unknown option "{name}"{suggest(name, EnqueueOptions.__optional_keys__)}')
        if value is None or name in ("connection", "client"):
            continue
        if name == "after":
            parents = value if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else [value]
            converted[name] = list(map(tie_to, parents))
            continue
        if name == "batch":
            converted[name] = tie_to(value)
            continue
        if name.endswith("_key"):
            value = key_text(codec, value)
        elif name in _DURATIONS:
            if isinstance(value := in_seconds(value), str):
                raise EnqueueError(f'option "{name}" must be a number of seconds, or {EXAMPLE}, not {value!r:.60}')
        elif type(value) in (str, int, float):
            pass
        elif isinstance(value, datetime):
            value = (value if value.utcoffset() is None else value.astimezone(UTC)).isoformat()
        elif isinstance(value, Mapping):
            value = dict(value)
        converted[name] = plain(value)
    return converted
