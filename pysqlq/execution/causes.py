"""Which of the errors in an exception group decides what becomes of a job."""

from asyncio import CancelledError
from collections.abc import Iterator
from typing import NamedTuple

from pysqlq.errors import JobStopped, JobSuspended, Snooze, StepError
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.options import ErrorTypes


class Cause(NamedTuple):
    """An error that is no group, and the groups around it from the inside out."""

    error: BaseException
    groups: tuple[BaseException, ...] = ()

    def is_discarded(self, task: Definition) -> bool:
        return self._named_by(task.options.get("discard_on", ())) is not None

    def retried_as(self, task: Definition) -> BaseException | None:
        """The error, or the group around it, that the task retries. Gives None if there is to be no retry."""
        if isinstance(self.error, StepError):
            return None
        return self._named_by(task.options.get("retry_on", BaseException))

    def _named_by(self, types: ErrorTypes) -> BaseException | None:
        return next((each for each in (self.error, *self.groups) if isinstance(each, types)), None)


def causes_in(error: BaseException) -> Iterator[Cause]:
    left = [Cause(error)]
    while left:
        cause = left.pop()
        if isinstance(group := cause.error, BaseExceptionGroup):
            left += (Cause(each, (group, *cause.groups)) for each in reversed(group.exceptions))
        else:
            yield cause


def deciding_cause(error: BaseException, task: Definition) -> Cause:
    if not isinstance(error, BaseExceptionGroup):
        return Cause(error)
    return min(causes_in(error), key=lambda cause: _precedence(cause, task))


def _precedence(cause: Cause, task: Definition) -> tuple[int, float]:
    """The lowest decides. A real error must be recorded, and a job is deleted only if nothing in it asks for more."""
    if isinstance(cause.error, JobSuspended):
        return 3, 0
    if isinstance(cause.error, Snooze):
        return 4, -cause.error.seconds
    if cause.is_discarded(task):
        return 5, 0
    if isinstance(cause.error, JobStopped | CancelledError):
        return 2, 0
    return (0 if cause.retried_as(task) is None else 1), 0
