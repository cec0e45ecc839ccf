"""Runs one claimed job, with its hooks, and says how it went. What follows from that is for SQL to decide."""

import asyncio
import inspect
import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from contextvars import copy_context
from datetime import datetime
from typing import Any

from pysqlq.config import Settings
from pysqlq.errors import (
    ArgumentError,
    JobCancelled,
    JobInterrupted,
    JobStalled,
    JobStopped,
    JobSuspended,
    JobTimeout,
    PysqlqError,
    Snooze,
    StepError,
    UnfitArguments,
    suggest,
)
from pysqlq.execution.causes import Cause, causes_in, deciding_cause
from pysqlq.execution.context import RunningJob, in_last_hooks, running
from pysqlq.execution.hooks import afire, alog_thread_error, fire, fire_before, for_plain_code, log_thread_error
from pysqlq.execution.log_records import add_job_fields
from pysqlq.execution.outcomes import UNSTORED_RESULT, describe, headline, outcome
from pysqlq.execution.reports import Report
from pysqlq.execution.services import Services, StopSource
from pysqlq.execution.step_calls import finish
from pysqlq.loops import wait_for
from pysqlq.tasks.definition import Definition
from pysqlq.values.durations import in_seconds
from pysqlq.values.records import COMMAND_TASK, REPORT_TASK, Claim, Judgement

log = logging.getLogger("pysqlq.jobs")


class Executor:
    def __init__(
        self,
        services: Services,
        settings: Settings,
        commands: Mapping[str, Definition],
        judge: Callable[[int], Judgement | None] | None = None,
        *,
        hears_ctrl_c: bool = False,
    ) -> None:
        """judge asks the database what an error in a job would mean now. A worker's threads never hear Ctrl-C."""
        self._hears_ctrl_c = hears_ctrl_c
        add_job_fields()
        self._services = services
        self._registry = services.registry
        self._settings = settings
        self._commands = commands
        self._judge = judge
        # How many more successes get a line of their own. The worker tops it up, and sums up the rest.
        self.log_allowance = 0

    def find(self, claim: Claim) -> Definition | None:
        if claim.task == COMMAND_TASK:
            return self._commands.get(claim.args)
        return self._registry.by_name.get(claim.task)

    def max_run_time(self, claim: Claim, task: Definition | None) -> float:
        return claim.max_run_time or (task and task.max_run_time) or self._settings.max_run_time

    def job(self, claim: Claim, stops: StopSource | None = None) -> RunningJob:
        return RunningJob(claim, self._services, stops)

    def run(self, job: RunningJob, task: Definition | None) -> str:
        """Runs the job in this thread. The context variables that it sets go when it ends."""
        return copy_context().run(self._run, job, task)

    def _run(self, job: RunningJob, task: Definition | None) -> str:
        if task is None:
            return self._report(job) if job.task == REPORT_TASK else self._unknown(job, self._why_unknown(job))
        if _is_on_loop(job, task):
            return wait_for(self.attempt(job, task))
        return finish(self.attempt(job, task))

    async def attempt(self, job: RunningJob, task: Definition) -> str:
        token = running.set(job)
        if task.is_async and not job.claim.needs_keys:
            job.own_task = asyncio.current_task()
        try:
            if job.claim.is_long and not job.claim.needs_keys:
                try:
                    stored = self._services.step_store.load(job.id)
                    job.resume_from(await asyncio.wrap_future(stored) if task.is_async else stored.result())
                except BaseException as error:
                    return await self._ended_by(error, job, task)
            if not (self._registry.hooks.by_event or task.hooks.by_event or task.set_hooks.by_event):
                return await self._perform(job, task, hooked=False)
            return await self._perform_inside_hooks(job, task)
        finally:
            running.reset(token)
            if job.reporter:
                await job.reporter.close(lambda: job.stop_requested, on_loop=_is_on_loop(job, task))

    async def _perform_inside_hooks(self, job: RunningJob, task: Definition) -> str:
        result = None
        try:
            async with AsyncExitStack() as contexts:
                for around in self._registry.hooks_for("around", task):
                    context = around(job)
                    if _is_on_loop(job, task) and hasattr(context, "__aenter__"):
                        await contexts.enter_async_context(context)
                    else:
                        contexts.enter_context(for_plain_code(context))
                result = await self._perform(job, task, hooked=not job.claim.needs_keys)
                if job.error and not isinstance(job.error, Snooze | JobSuspended):
                    # The hooks must see the error, so that a transaction rolls back or a span records it.
                    raise job.error
        except BaseException as error:
            if job.error is None or result is None:
                return await self._ended_by(error, job, task)
            if not _is_part_of(error, job.error):
                await self._log_stray(job, task, f"an around hook of {job} raised an error", error)
        return result or await self._ended_by(PysqlqError("an around hook hid an error from another"), job, task)

    async def _perform(self, job: RunningJob, task: Definition, *, hooked: bool) -> str:
        claim = job.claim
        started = time.monotonic()
        try:
            if task.is_async and '"$type"' in claim.args and not claim.needs_keys:
                await job.aarguments()  # A loader must not block the loop.
            args, kwargs = job.arguments()
            if claim.needs_keys:
                return outcome(job.id, "keyed", **task.keys(args, kwargs))
            if job.is_late and job.is_late():
                return outcome(job.id, "released")
            if hooked:
                await fire_before(self._registry, task, job, is_on_loop=task.is_async)
                started = time.monotonic()
            job.result = task.function(*args, **kwargs)
            if job.result is not None and inspect.isawaitable(job.result):
                job.result = await job.result if task.is_async else wait_for(job.result)
            if job.steps:
                job.steps.raise_if_suspended()
                await self._close_steps(job, task, None)
        except BaseException as error:
            result = await self._after_error(error, job, task, started, hooked=hooked)
        else:
            job.is_over = True
            job.run_time = run_time = time.monotonic() - started
            if job.result is None and job.completion is None:
                # A whole number is much quicker to write than a fraction.
                result = f'{{"id":{claim.id},"outcome":"finished","run_time":{int(run_time * 1e6)}e-6}}'
            else:
                result = self._with_result(job, task)
            if self.log_allowance > 0:
                self.log_allowance -= 1
                log.info("%s finished in %.1f ms", job, run_time * 1000)
            if hooked:
                job.has_returned = True
                in_last_hooks.set(job)
                await self._fire("success", job, task)
        if hooked:
            await self._fire("after", job, task)
        return result

    async def _close_steps(self, job: RunningJob, task: Definition, error: BaseException | None) -> None:
        was_over, job.is_over = job.is_over, True
        if job.steps and not was_over:
            may_run_again = error is not None and not deciding_cause(error, task).is_discarded(task)
            await job.steps.close(error, may_run_again=may_run_again, on_loop=_is_on_loop(job, task))

    async def _after_error(
        self, error: BaseException, job: RunningJob, task: Definition, started: float, *, hooked: bool
    ) -> str:
        try:
            await self._close_steps(job, task, error)
        except StepError as final:
            error = final
        except (Exception, JobStopped, asyncio.CancelledError) as problem:  # The next attempt will come to this again.
            log.warning("%s could not have the error of a step forgotten: %s", job, headline(problem))
        job.run_time = time.monotonic() - started
        in_last_hooks.set(job)
        result = await self._ended_by(error, job, task)
        if hooked and job.completion and self._registry.hooks_for("success", task):
            completer = self._services.completer
            if await completer.has_committed(job.id, on_loop=_is_on_loop(job, task)):
                job.result = job.completion[0]
                await self._fire("success", job, task)
        return result

    async def _fire(self, event: str, job: RunningJob, task: Definition, *more: object) -> None:
        if _is_on_loop(job, task):
            await afire(self._registry, event, task, job, *more)
        else:
            fire(self._registry, event, task, job, *more)

    async def _log_stray(self, job: RunningJob, task: Definition, what: str, error: BaseException) -> None:
        if _is_on_loop(job, task):
            await alog_thread_error(self._registry, what, error)
        else:
            log_thread_error(self._registry, what, error)

    def _with_result(self, job: RunningJob, task: Definition) -> str:
        completed = job.completion and True  # The database checks that the transaction did commit.
        if job.completion and job.completion[0] is not None:
            job.result = job.completion[0]
        try:
            result = None if job.result is None else task.encode_result(job.result)
            return _after_run(job, "finished", result=result, completed=completed)
        except Exception as error:  # The work is done, so the job must not run again over its result.
            log.warning("%s: its result was not stored: %s", job, error)
            return _after_run(job, "finished", error=f"{UNSTORED_RESULT}{error}"[:2000], completed=completed)

    async def _ended_by(self, error: BaseException, job: RunningJob, task: Definition) -> str:
        cause = deciding_cause(error, task)
        if isinstance(cause.error, asyncio.CancelledError) and (reason := job.stop_reason()):
            cause = Cause(reason.with_traceback(cause.error.__traceback__))
        if self._hears_ctrl_c and (key := _ctrl_c_in(error)):
            job.error = key
            return _after_run(job, "interrupted")
        if isinstance(cause.error, JobSuspended | JobStopped | Snooze):
            error = cause.error  # Any other group stays whole, so that all its errors are stored and shown.
        job.error = error
        if isinstance(error, JobSuspended) and job.steps and job.steps.awaited:
            return _after_run(job, "waiting", name=job.steps.awaited)
        if isinstance(error, Snooze):
            return _after_run(job, "snoozed", wait=error.seconds, pause_key=error.pause_key or None)
        if isinstance(error, JobCancelled | JobInterrupted) and job.stop_requested:
            log.info("%s stopped: %s", job, error)
            return _after_run(job, "interrupted")
        if isinstance(error, JobStalled):
            log.warning("%s could not store a step, as SQLite stayed locked, and will run again", job)
            return outcome(job.id, "stalled", company=error.company)
        if isinstance(error, JobTimeout) and (company := job.stalled_company()):
            log.warning("%s ran out of time while its process was stalled, and will run again", job)
            return outcome(job.id, "stalled", company=company)
        if cause.is_discarded(task):
            log.warning("%s discarded: %s", job, headline(cause.error))
            await self._fire("error", job, task, error)
            return outcome(job.id, "discarded")
        if isinstance(error, UnfitArguments) and not job.is_loaded:
            log.warning("%s waits: %s", job, error)
            return outcome(job.id, "unfit", error=f"Unfit arguments: {error}")

        unreadable = isinstance(error, ArgumentError) and not job.is_loaded
        retried = None if unreadable else cause.retried_as(task)
        hopeless = retried is None
        has_failure_hooks = bool(self._registry.hooks_for("failure", task))
        judgement = (has_failure_hooks and await self._ask_judgement(job, task)) or _judgement_at_claim(job.claim)
        last = judgement == "last" or (hopeless and judgement == "retry")
        text, is_cut = describe(error)
        log.error(
            "%s %s: %s",
            job,
            "failed for good" if last else f"failed on attempt {job.attempt} of {job.claim.max_attempts}",
            headline(error),
            exc_info=None if is_cut else error,
        )
        await self._fire("error", job, task, error)
        if last:
            await self._fire("failure", job, task, error)
        wait = None if retried is None else await self._retry_wait(job, task, retried)
        if has_failure_hooks and judgement != "void":  # The hooks have acted on the judgement, so it must stand.
            return _after_run(job, "gave up" if last else "will retry", error=text, wait=wait)
        return _after_run(job, "failed" if hopeless else "errored", error=text, wait=wait)

    async def _ask_judgement(self, job: RunningJob, task: Definition) -> Judgement | None:
        if self._judge and _is_on_loop(job, task):
            with suppress(asyncio.CancelledError):  # The job's own code has ended, so there is nothing left to stop.
                return await asyncio.to_thread(self._judge, job.id)
            return None
        return self._judge(job.id) if self._judge else None

    async def _retry_wait(self, job: RunningJob, task: Definition, error: BaseException) -> float | None:
        rule: float | Callable[[int, BaseException], Any] | None = task.options.get("retry_in")
        if not callable(rule):
            return rule
        try:
            wait = rule(job.attempt, error)
            if isinstance(wait, datetime):
                return wait.timestamp() - time.time()
            if wait is not None and not math.isfinite(wait := in_seconds(wait)):
                raise ValueError(f"retry_in gave {wait}")
            return None if wait is None else float(wait)
        except Exception as problem:
            await self._log_stray(job, task, f"retry_in of {job} raised an error, so the default wait applies", problem)
            return None

    def _why_unknown(self, job: RunningJob) -> str:
        if job.task == COMMAND_TASK:
            return f"this worker has no recurring command {job.claim.args:.100}"
        return f'this worker has no task named "{job.task}"{suggest(job.task, self._registry.tasks)}'

    def _unknown(self, job: RunningJob, why: str) -> str:
        log.warning("%s waits: %s", job, why)
        job.error = PysqlqError(why)
        return outcome(job.id, "unknown", error=f"Unknown task: {why}")

    def _report(self, job: RunningJob) -> str:
        try:
            report = Report(job.claim, job.meta, self._services)
        except (LookupError, TypeError, ValueError):
            return self._unknown(job, "this worker can't read the report")
        task = self.find(report.job.claim)
        if task is None and report.awaits_task:
            # With "unknown", this worker would leave every later report to others.
            log.warning("%s waits for a worker that has the task of %s", job, report.job)
            return outcome(job.id, "unfit", error="Unknown task: its worker lacks the task that the report is about")
        report.tell(task)
        return outcome(job.id, "discarded")


def _after_run(job: RunningJob, name: str, /, **details: Any) -> str:
    return outcome(job.id, name, run_time=job.run_time and round(job.run_time, 6), **details)


def _ctrl_c_in(error: BaseException) -> BaseException | None:
    return next((cause.error for cause in causes_in(error) if isinstance(cause.error, KeyboardInterrupt)), None)


def _is_part_of(error: BaseException, own: BaseException) -> bool:
    """An around hook with a task group passes on the job's own error in a new group."""
    return {id(cause.error) for cause in causes_in(error)} <= {id(cause.error) for cause in causes_in(own)}


def _judgement_at_claim(claim: Claim) -> Judgement:
    return "last" if claim.attempt >= claim.max_attempts else "retry"


def _is_on_loop(job: RunningJob, task: Definition) -> bool:
    return task.is_async and not job.claim.needs_keys
