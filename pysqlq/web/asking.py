"""Reads from a shard on another thread, so that a request need not wait for a database that hangs."""

import functools
import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from pysqlq.errors import DatabaseError, PysqlqError, Unreachable
from pysqlq.execution.log_records import shard_here

log = logging.getLogger("pysqlq")

T = TypeVar("T")

PATIENCE = 3.0
_PATIENCE_AFTER_A_HANG = 0.25
_SECOND_TRY_AFTER = 60.0  # A framework's connection may have no timeout, and stay stuck when its server is back.
_LATE_ANSWERS_KEEP = 180.0  # This outlasts the longest usual time between two scrapes.


@dataclass(frozen=True)
class Answer(Generic[T]):
    """It has a value or an error. A late one took longer than PATIENCE."""

    value: T | None = None
    error: PysqlqError | None = None
    is_late: bool = False
    given_at: float = field(default_factory=time.monotonic)

    @property
    def age(self) -> float:
        return time.monotonic() - self.given_at


@dataclass(frozen=True)
class _Try(Generic[T]):
    patience: float
    started: float = field(default_factory=time.monotonic)
    answer: Future[Answer[T]] = field(default_factory=Future)

    @property
    def age(self) -> float:
        return time.monotonic() - self.started


class Question(Generic[T]):
    """All the requests that want the answer at one time share one thread."""

    def __init__(self, shard: str, read: Callable[[], T], leave_thread: Callable[[], object]) -> None:
        self._shard = shard
        self._read = read
        self._leave_thread = leave_thread
        self._lock = threading.Lock()
        self._tries: list[_Try[T]] = []
        self._last: Answer[T] = Answer()

    def put(self) -> Callable[[], Answer[T]]:
        """Returns at once, with the function that waits for the answer."""
        with self._lock:
            tries = self._tries = [each for each in self._tries if not each.answer.done()]
            if not tries or (len(tries) == 1 and tries[0].age > _SECOND_TRY_AFTER):
                late = self._late_answer()
                new: _Try[T] = _Try(_PATIENCE_AFTER_A_HANG if late and late.error else PATIENCE)
                threading.Thread(target=self._run, args=(new,), name=f"pysqlq-ask-{self._shard}", daemon=True).start()
                tries.append(new)
            return functools.partial(self._wait, tries[-1])

    def _wait(self, latest: _Try[T]) -> Answer[T]:
        with suppress(TimeoutError):
            return latest.answer.result(max(latest.patience - latest.age, 0))
        # A shard that is always slow, as under a huge backlog, would otherwise never have figures.
        return self._late_answer() or Answer(error=Unreachable(f"the database did not answer in {PATIENCE:g} seconds"))

    def _late_answer(self) -> Answer[T] | None:
        last = self._last
        return last if last.is_late and last.age < _LATE_ANSWERS_KEEP else None

    def _run(self, this: _Try[T]) -> None:
        shard_here.set(self._shard)
        value, problem = None, None
        try:
            try:
                value = self._read()
            finally:
                self._leave_thread()
        except PysqlqError as error:
            problem = error
            if str(error) != str(self._last.error):
                log.warning('shard "%s": %s', self._shard, error)
        except Exception as error:  # Only our own messages are known to hold no password.
            problem = DatabaseError(f"reading it raised {type(error).__name__}, which is in the dashboard's log")
            log.exception('shard "%s" could not be read', self._shard)
        self._last = Answer(value, problem, is_late=this.age > PATIENCE)
        this.answer.set_result(self._last)


def ask_all(questions: Mapping[str, Question[T]]) -> dict[str, Answer[T]]:
    waits = {name: question.put() for name, question in questions.items()}
    return {name: answer() for name, answer in waits.items()}
