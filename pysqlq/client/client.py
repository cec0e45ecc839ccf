"""The public face of a client. Every name here is documented, and each method hands its work to one of the parts."""

import logging
import math
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self, Unpack

from pysqlq.client.connections import Connections
from pysqlq.client.declarations import Declarations
from pysqlq.client.enqueueing.making import Arguments, make_job
from pysqlq.client.enqueueing.new_batch import NewBatch
from pysqlq.client.enqueueing.signals import send_signal
from pysqlq.client.managing.changing import Jobs, id_of
from pysqlq.client.managing.filters import Filters, Selection
from pysqlq.client.managing.installing import migrate_and_mend
from pysqlq.client.parts import Parts
from pysqlq.client.running.working_off import WorkOff
from pysqlq.client.task_set import TaskSet, router_of
from pysqlq.config import Settings, values
from pysqlq.db.install.migrate import DEFAULT_TIMEOUT
from pysqlq.errors import ConfigError, ScheduleError
from pysqlq.tasks.batch import Batch
from pysqlq.tasks.options import EnqueueOptions, JobOrId
from pysqlq.tasks.pending import JobHandle, PendingJob
from pysqlq.values.durations import Seconds
from pysqlq.values.health import Status
from pysqlq.values.overrides import Override
from pysqlq.values.records import Job, JobSummary, Progress, RecurringTask, Step


class Client(Declarations):
    """Declares tasks, enqueues jobs and manages them. It connects on first use, and is safe across threads and fork."""

    def __init__(self, url: str | None = None, **settings: Any) -> None:
        self._use(Connections())
        self.configure(url, **settings)

    def _use(self, connections: Connections) -> None:
        self._parts = Parts(connections, self)
        self._declarer = self._parts.declarer

    def __repr__(self) -> str:
        return f"<Client {self._parts.connections.description()}>"

    def include(self, tasks: TaskSet, *, default: bool = False) -> Self:
        """Takes on a set's tasks, hooks and types. With default, its jobs come here unless they say otherwise."""
        if not isinstance(tasks, TaskSet):
            raise ConfigError(f"include takes a TaskSet, not a {type(tasks).__name__}")
        router_of(tasks).add(self._parts, is_default=default)
        return self

    def configure(self, url: str | None = None, **settings: Any) -> Self:
        """Changes the URL or any setting, for applications that learn them after import."""
        self._parts.connections.configure(url, **settings)
        return self

    @contextmanager
    def overridden(self, url: str | None = None, **settings: Any) -> Iterator[Self]:
        """Like configure, but undone at the end of the block. The database changes only for this thread or task."""
        with self._parts.connections.overridden(url, **settings):
            yield self

    @property
    def settings(self) -> Settings:
        """The settings in force, from the code, the environment and the file."""
        return self._parts.connections.settings

    @property
    def shard(self) -> str | None:
        """The client's name in the app's dict of shards, once a command or the dashboard has loaded that."""
        return self._parts.connections.shard

    def close(self) -> None:
        """Closes idle connections. The client can still be used."""
        self._parts.connections.close()

    def migrate(self, *, timeout: Seconds = DEFAULT_TIMEOUT) -> int:
        """Installs, upgrades or mends the schema, and returns how many changes that took.

        Raises SchemaError if another transaction holds it up for `timeout` seconds. It can then be run again.
        """
        seconds = math.inf if timeout == math.inf else values.checked("timeout", values.seconds(0), timeout)
        return migrate_and_mend(self._parts.connections, seconds, logging.getLogger("pysqlq").warning)

    def publish(self) -> None:
        """Stores the tasks' rules and the settings in the database. `supervise` does this as it starts."""
        self._parts.publisher.publish()

    def job(self, task: object, args: Arguments = None, **options: Unpack[EnqueueOptions]) -> PendingJob:
        """A job that is not yet enqueued: of a task, a task's name, or an instance of a dataclass task."""
        return make_job(self._parts.registry, task, args, options)

    def enqueue(self, task: object, args: Arguments = None, **options: Unpack[EnqueueOptions]) -> JobHandle[Any]:
        return self._parts.enqueuer.submit(self.job(task, args, **options))

    async def aenqueue(self, task: object, args: Arguments = None, **options: Unpack[EnqueueOptions]) -> JobHandle[Any]:
        return await self._parts.enqueuer.asubmit(self.job(task, args, **options))

    def enqueue_all(self, jobs: Iterable[object], *, connection: object = None) -> list[int]:
        """Enqueues in one transaction, and returns the ids in order. Reads the jobs a few thousand at a time."""
        return self._parts.enqueuer.enqueue_all(jobs, connection)

    async def aenqueue_all(self, jobs: Iterable[object], *, connection: object = None) -> list[int]:
        return await self._parts.enqueuer.aenqueue_all(jobs, connection)

    def batch(
        self,
        name: str = "",
        *,
        on_success: object = None,
        on_failure: object = None,
        on_finish: object = None,
        **options: Unpack[EnqueueOptions],
    ) -> NewBatch:
        """A `with` or `async with` block that stores a batch, its members and its callbacks in one transaction."""
        callbacks = {"succeeded": on_success, "failed": on_failure, "ended": on_finish}
        return NewBatch(self._parts.batches, name, callbacks, options)

    def get_batch(self, batch_id: JobOrId) -> Batch:
        """A batch that was made earlier, to add to while it has not ended."""
        return self._parts.batches.get(self._id_of(batch_id))

    def progress(self, batch_id: JobOrId) -> Progress:
        return self._parts.batches.progress(self._id_of(batch_id))

    def signal(self, job_id: JobOrId, name: str, payload: Any = None, *, connection: object = None) -> None:
        """Sends what the job's `receive(name)` returns. It is kept if the job has not come to that yet."""
        send_signal(self._parts.connections, self._parts.registry.codec, job_id, name, payload, connection)

    async def asignal(self, job_id: JobOrId, name: str, payload: Any = None, *, connection: object = None) -> None:
        await self._parts.connections.in_thread(
            connection, lambda given: self.signal(job_id, name, payload, connection=given)
        )

    def steps(self, job_id: JobOrId) -> list[Step]:
        """What a kept job has stored: its checkpoint, and then its steps and waits in order."""
        return self._parts.jobs.steps(self.get(job_id).id)

    def get(self, job_id: JobOrId) -> Job:
        return self._parts.jobs.get(self._id_of(job_id))

    async def aget(self, job_id: JobOrId) -> Job:
        return await self._parts.connections.off_loop(lambda: self.get(job_id))

    def wait(self, job_id: JobOrId, timeout: Seconds | None = None) -> Any:
        """A job's result. Raises JobFailed if it failed or was cancelled, and TimeoutError."""
        return self._parts.results.wait(self._id_of(job_id), timeout)

    def watch(self, job_id: JobOrId, timeout: Seconds | None = None) -> Iterator[Job]:
        """The job now, and at each change of its state or progress, until it has ended. Raises TimeoutError."""
        return self._parts.results.watch(self._id_of(job_id), timeout)

    def awatch(self, job_id: JobOrId, timeout: Seconds | None = None) -> AsyncIterator[Job]:
        return self._parts.results.awatch(self._id_of(job_id), timeout)

    def jobs(self, *, after_id: int = 0, **filters: Unpack[Filters]) -> Iterator[JobSummary]:
        """The matching jobs in id order, read a page at a time."""
        return self._parts.finder.matching(self._parts.finder.selection(filters), after_id)

    def retry(self, *ids: Jobs, restart: bool | str = False, **selection: Unpack[Selection]) -> int:
        """Runs failed or cancelled jobs again, with fresh attempts. Like the next three, returns how many changed.

        They resume from their steps. With restart, they forget all that they have stored. Given the name of a step,
        they forget that one and the later ones.
        """
        if isinstance(restart, str):
            return self._parts.changer.restart_from(restart, ids, selection)
        return self._parts.changer.change("restart" if restart else "retry", ids, selection)

    def cancel(self, *ids: Jobs, **selection: Unpack[Selection]) -> int:
        """Cancels waiting jobs, and asks running ones to stop. Their records stay."""
        return self._parts.changer.change("cancel", ids, selection)

    def discard(self, *ids: Jobs, **selection: Unpack[Selection]) -> int:
        """Deletes jobs, except running ones."""
        return self._parts.changer.change("discard", ids, selection)

    def run_now(self, *ids: Jobs, **selection: Unpack[Selection]) -> int:
        """Makes scheduled jobs ready without waiting for their time."""
        return self._parts.changer.change("run_now", ids, selection)

    def pause(self, queue: str) -> None:
        self._parts.jobs.pause(queue)

    def resume(self, queue: str) -> None:
        self._parts.jobs.resume(queue)

    def set_limit(
        self,
        task: object,
        n: int | None,
        *,
        key: object = None,
        duration: Seconds | None = None,
        connection: object = None,
    ) -> None:
        """Overrides the limit of a task or a group, or of one of its keys. With None, the declared one returns."""
        self._parts.overrides.set("limit", task, n, key, duration=duration, connection=connection)

    async def aset_limit(
        self,
        task: object,
        n: int | None,
        *,
        key: object = None,
        duration: Seconds | None = None,
        connection: object = None,
    ) -> None:
        await self._parts.connections.in_thread(
            connection, lambda given: self.set_limit(task, n, key=key, duration=duration, connection=given)
        )

    def set_rate(
        self,
        task: object,
        n: int | None,
        per: Seconds | None = None,
        *,
        key: object = None,
        duration: Seconds | None = None,
        connection: object = None,
    ) -> None:
        """As set_limit, for a rate. Without per it keeps its window, or has one of a second."""
        self._parts.overrides.set("rate", task, n, key, per, duration, connection=connection)

    async def aset_rate(
        self,
        task: object,
        n: int | None,
        per: Seconds | None = None,
        *,
        key: object = None,
        duration: Seconds | None = None,
        connection: object = None,
    ) -> None:
        await self._parts.connections.in_thread(
            connection, lambda given: self.set_rate(task, n, per, key=key, duration=duration, connection=given)
        )

    def throttle(
        self, queue: str, n: int | None, *, duration: Seconds | None = None, connection: object = None
    ) -> None:
        """Lets at most n of the queue's jobs run at once, on all hosts. None unsets it."""
        self._parts.overrides.set("throttle", queue, n, duration=duration, connection=connection)

    async def athrottle(
        self, queue: str, n: int | None, *, duration: Seconds | None = None, connection: object = None
    ) -> None:
        await self._parts.connections.in_thread(
            connection, lambda given: self.throttle(queue, n, duration=duration, connection=given)
        )

    def controls(self) -> list[Override]:
        """The overrides that have not ended, paused keys included, in the order that they were set."""
        return self._parts.overrides.all()

    async def acontrols(self) -> list[Override]:
        return await self._parts.connections.off_loop(self.controls)

    def status(self, *, exact: bool = False) -> Status:
        """Ready and claimed jobs are all counted. Unless exact, counting the other states stops early."""
        return self._parts.jobs.status(exact=exact)

    def why_waiting(self, job: Job | JobOrId) -> str | None:
        """Says in a sentence what keeps the job from running. Gives None if it is running or has ended."""
        return self._parts.jobs.why_waiting(job if isinstance(job, Job) else self.get(job))

    def add_schedule(
        self,
        name: str,
        schedule: str,
        task: object,
        args: Arguments = None,
        *,
        catch_up: bool | Seconds = True,
        **options: Unpack[EnqueueOptions],
    ) -> None:
        """Stores a recurring task in the database, or replaces the stored one of that name."""
        for option in ("wait", "run_at"):
            if options.get(option) is not None:
                raise ScheduleError(f"a recurring task takes no {option}, as its schedule says when it runs")
        self._parts.schedules.add(name, schedule, self.job(task, args, **options), catch_up)

    def remove_schedule(self, name: str, *, connection: object = None) -> bool:
        return self._parts.schedules.remove(name, connection)

    def schedules(self) -> list[RecurringTask]:
        """The stored schedules, those of running schedulers, and those in this client's configuration."""
        return self._parts.schedules.describe_all()

    def run_schedule(self, name: str) -> JobHandle[Any]:
        """Enqueues a recurring task once, now, leaving its schedule as it is."""
        return JobHandle(self._parts.results, self._parts.schedules.enqueue_now(name))

    def work_off(
        self,
        limit: int | None = None,
        *,
        queues: str | list[str] = "*",
        future: bool = False,
        raise_errors: bool = True,
        connection: object = None,
    ) -> int:
        """Runs due jobs, one at a time, until none is left. Returns how many ran.

        With future, each scheduled job is run once too, and sleeps are skipped.
        A job's error is recorded, then raised.
        """
        return self._parts.runner.work_off(WorkOff(limit, queues, future, raise_errors), connection)

    async def awork_off(
        self,
        limit: int | None = None,
        *,
        queues: str | list[str] = "*",
        future: bool = False,
        raise_errors: bool = True,
        connection: object = None,
    ) -> int:
        """Like work_off, but async jobs, hooks and loaders run on the caller's loop. The connection may be async."""
        return await self._parts.runner.awork_off(WorkOff(limit, queues, future, raise_errors), connection)

    def _id_of(self, job: object) -> int:
        return id_of(job, self._parts.connections)


def parts_of(client: Client) -> Parts:
    """How the rest of pysqlq reaches what a client keeps from its users."""
    return client._parts


def client_with(connections: Connections) -> Client:
    client = Client()
    client._use(connections)
    return client
