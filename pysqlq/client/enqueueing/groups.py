"""Turning jobs into the text that sqlq_enqueue and sqlq_enqueue_all take."""

import marshal
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pysqlq.errors import EnqueueError
from pysqlq.tasks.pending import PendingJob
from pysqlq.values.plain import to_json

# In sqlq_enqueue_all, the jobs of one group may differ in these options.
_OWN_OPTIONS = frozenset(
    {"queue", "priority", "wait", "run_at"}
    | {"unique_key", "concurrency_key", "limit_key", "rate_key", "order_key", "debounce_key", "fair_key"}
)
_CHUNK_JOBS = 2000
_CHUNK_CHARACTERS = 500_000
_ENOUGH_ALIKE = 100  # That many equal jobs are stored faster in a group of their own.


def options_text(task: str, options: object) -> str | None:
    try:
        text = to_json(options) if options else None
        if "\0" in task:
            raise ValueError("its name has a NUL character")
        f"{task}{text}".encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise EnqueueError(f"can't enqueue {task!r:.80}: its name or options can't be stored: {error}") from None
    return text


def _fingerprint(task: str, options: dict[str, Any]) -> bytes | str | None:
    """Equal only for options that are stored alike. Under ==, 1 is True and 1.0, and the order of keys is lost."""
    try:
        # This is several times faster than JSON, and is never read back. Later versions also record what is shared.
        return marshal.dumps(options, 2) if options else None
    except ValueError:  # It takes only the built-in types themselves.
        return options_text(task, options)


class _Group:
    """Neighbouring jobs of one task, whose options are the same but for those that each job may have for itself."""

    def __init__(self, first: PendingJob) -> None:
        self._task = first.task
        # Options become text at once, as the caller may change them to make the next job.
        self.options = options_text(first.task, first.options) or "{}"
        self._fingerprint = _fingerprint(first.task, first.options)
        self._args = [first.encoded_args]
        self._jobs: list[dict[str, Any]] = []  # It is filled once two jobs differ.
        self._first_own, shared = _split(first.options)
        self._shared_fingerprint = _fingerprint(first.task, shared)

    def add(self, job: PendingJob) -> bool:
        """Says whether the job belongs here."""
        if job.task != self._task:
            return False
        if not self._jobs:
            if _fingerprint(job.task, job.options) == self._fingerprint:
                self._args.append(job.encoded_args)
                return True
            if len(self._args) >= _ENOUGH_ALIKE:
                return False
        own, shared = _split(job.options)
        if _fingerprint(job.task, shared) != self._shared_fingerprint:
            return False
        if not self._jobs:
            self._jobs = [self._first_own | {"args": args} for args in self._args]
            self.options = options_text(job.task, shared) or "{}"
        own["args"] = job.encoded_args
        self._jobs.append(own)
        return True

    def text(self) -> str:
        jobs = f'"jobs":{options_text(self._task, self._jobs)}' if self._jobs else f'"args":{to_json(self._args)}'
        return f'{{"task":{to_json(self._task)},"options":{self.options},{jobs}}}'


def _split(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that a job in a group may have for itself, and those that it must share."""
    own, shared = {}, {}
    for name, value in options.items():
        if name in _OWN_OPTIONS and type(value) in (str, int, float):  # These types can't be changed afterwards.
            own[name] = value
        else:
            shared[name] = value
    if "concurrency_limit" in shared and "concurrency_key" in own:
        shared["concurrency_key"] = "overridden"  # A group's options must be valid by themselves.
    return own, shared


def chunks_of(jobs: Iterable[PendingJob]) -> Iterator[str]:
    """Arguments for sqlq_enqueue_all."""
    groups: list[_Group] = []
    count = size = 0
    for job in jobs:
        if not groups or not groups[-1].add(job):
            groups.append(_Group(job))
            size += len(groups[-1].options)
        count += 1
        size += len(job.encoded_args)
        if count >= _CHUNK_JOBS or size >= _CHUNK_CHARACTERS:
            yield f"[{','.join(group.text() for group in groups)}]"
            groups, count, size = [], 0, 0
    if groups:
        yield f"[{','.join(group.text() for group in groups)}]"
