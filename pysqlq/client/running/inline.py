"""Jobs that run at once, under delay_jobs=False. With no database, their batches and dependencies are followed here."""

import itertools
import json
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from pysqlq.client.connections import Connections
from pysqlq.errors import EnqueueError, JobFailed, StepError
from pysqlq.execution.executor import Executor
from pysqlq.execution.reports import UNSTARTED, Report
from pysqlq.execution.services import Services
from pysqlq.execution.step_calls import at_once
from pysqlq.tasks.batch import Batch
from pysqlq.tasks.pending import InlineId, PendingJob
from pysqlq.tasks.registry import Registry
from pysqlq.values.plain import to_json
from pysqlq.values.records import Claim, Joined, Step, StepAnswer

_REMEMBERED_BATCHES = 1000


class InlineRunner:
    def __init__(self, registry: Registry, connections: Connections, get_batch: Callable[[int], Batch]) -> None:
        self._registry = registry
        self._connections = connections
        self._get_batch = get_batch
        self._batches: dict[int, InlineId] = {}
        self._batch_numbers = itertools.count(-1, -1)

    def takes(self, job: PendingJob, *, is_batch: bool = False) -> bool:
        """Whether the job runs at once. It goes the way of its parents and its batch, if it has any."""
        if ("after" in job.options or "batch" in job.options) and (ties := job.ties()):
            ways = {isinstance(tie, InlineId) for tie in ties}
            if len(ways) > 1:
                raise EnqueueError(
                    f"can't enqueue {job.task}: it is tied both to stored jobs and to jobs that ran inline"
                )
            return ways.pop()
        here = self._connections.destination()
        return not (here.should_delay(job) if here.should_delay and not is_batch else here.settings.delay_jobs)

    def begin_batch(self, pending: PendingJob) -> InlineId:
        batch = _join(InlineId(next(self._batch_numbers)), pending)
        batch.name, batch.meta = pending.args[0], to_json(pending.options.get("meta", {}))
        self._batches[batch] = batch
        self._batches.pop(batch + _REMEMBERED_BATCHES, None)
        return batch

    def find_batch(self, batch_id: int) -> int:
        """The id with all that is known of it, if it is an inline batch's."""
        return self._batches.get(batch_id, batch_id)

    def submit(self, pending: PendingJob) -> InlineId:
        """Runs the job and raises its error. A member's error waits for the end of its batch's block instead."""
        pending = pending.with_ids()
        pending.tell_watchers(0)
        parents, when = pending.options.get("after", ()), pending.options.get("when", "succeeded")
        if when not in ("succeeded", "failed", "ended") or (
            "when" in pending.options and "after" not in pending.options
        ):
            raise EnqueueError('option "when" needs "after", and must be "succeeded", "failed" or "ended"')
        job = _join(InlineId(), pending)
        job.pending = pending

        def review() -> None:
            if unended := [parent for parent in parents if parent.state == "blocked"]:
                unended[0].on_end.append(review)
                return
            all_succeeded = all(parent.state == "finished" for parent in parents)
            all_were_skipped = bool(parents) and all(parent.was_skipped for parent in parents)
            if when == "succeeded" and not all_succeeded:
                job.error = JobFailed("a parent did not succeed")
                _end(job, "cancelled")
            elif (when == "failed" and all_succeeded) or (when == "succeeded" and all_were_skipped):
                job.was_skipped = True
                _end(job, "finished")
            else:
                self._run(job, pending, parents)

        review()
        return job

    def _run(self, job: InlineId, pending: PendingJob, parents: list[InlineId]) -> None:
        relatives = _Relatives(parents, None if job.batch is None else self._get_batch(job.batch))
        services = Services(self._registry, relatives, _Unstored(), _Unstored())
        settings = self._connections.settings
        executor = Executor(services, settings, {}, hears_ctrl_c=True)
        queue = pending.options.get("queue", settings.default_queue_name)
        meta = to_json(pending.options.get("meta", {}))
        running = executor.job(
            Claim(0, pending.task, queue, pending.encoded_args, meta, 1, time.time(), False, False, 1, None)
        )
        task = executor.find(running.claim)
        ending = executor.run(running, task)
        if isinstance(running.error, KeyboardInterrupt):
            raise running.error
        if running.error and (facts := json.loads(ending))["outcome"] in UNSTARTED:  # It can't wait for a deploy.
            facts |= {"task": pending.task, "attempt": 1, "meta": meta, "failed": True}
            Report(running.claim, facts, services).tell(task)
        job.result, job.error = running.result, running.error
        if task and running.result is not None:
            job.as_stored = lambda: self._registry.codec.decode(task.encode_result(job.result))
        job.progress = running.reporter and json.loads(running.reporter.latest)
        _end(job, "failed" if running.error else "finished")
        if running.error and job.batch is None:
            raise running.error


class _Relatives:
    def __init__(self, parents: list[InlineId], batch: Batch | None) -> None:
        self._parents = parents
        self._batch = batch

    def inputs(self, job_id: int) -> list[Any]:
        return [parent.as_input() for parent in self._parents]

    def batch(self, job_id: int) -> Batch | None:
        return self._batch


class _Unstored:
    """An inline job runs once and can't wait, so its steps just run, its sleeps pass and its receives time out."""

    def load(self, job_id: int) -> Future[list[Step]]:
        return at_once([])

    def list_joined(self, job_id: int, name: str) -> Future[list[Joined]]:
        return at_once([])

    def save(self, entry: str) -> Future[StepAnswer]:
        given = json.loads(entry)
        is_receive = given["kind"] in ("receive", "receive_any")
        if is_receive and "wait" not in given:
            raise StepError(f'a job that runs inline can\'t wait for the signal "{given["name"]}"; use work_off')
        if given["kind"] == "join":
            raise StepError(f'a job that runs inline can\'t join stored jobs, as "{given["name"]}" does; use work_off')
        return at_once(StepAnswer("timed out" if is_receive else "done"))

    def save_aside(self, entry: str) -> None:
        pass

    def complete(self, job_id: int, connection: object, result: str | None) -> None:
        pass

    async def acomplete(self, job_id: int, connection: object, result: str | None) -> None:
        pass

    async def has_committed(self, job_id: int, *, on_loop: bool) -> bool:
        return False


def _join(job: InlineId, pending: PendingJob) -> InlineId:
    """Makes the job a member of the batch in its options, if there is one."""
    batch = job.batch = pending.options.get("batch")
    if batch is not None:
        if batch.name is None or batch.state != "blocked":
            raise EnqueueError("can't enqueue: the batch has ended, so no job can join it")
        enclosing = batch
        while enclosing is not None:
            if any(parent is enclosing for parent in pending.options.get("after", ())):
                raise EnqueueError("can't enqueue: a job can't wait \"after\" its own batch, or one that encloses it")
            enclosing = enclosing.batch
        batch.members.append(job)
    return job


def end_batch(batch: InlineId) -> None:
    """Runs what waits for the batch, and then raises the first error of a member."""
    if unended := [member for member in batch.members if member.state == "blocked"]:
        unended[0].on_end.append(lambda: end_batch(batch))
        return
    batch.error = next((member.error for member in batch.members if member.error), None)
    _end(batch, "failed" if batch.error else "finished")
    if batch.error and batch.batch is None:
        raise batch.error


def _end(job: InlineId, state: str) -> None:
    job.state = state
    while job.on_end:
        job.on_end.pop(0)()
