"""Which of the clients that include a set a job goes to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pysqlq import loops
from pysqlq.client.connections import Connections
from pysqlq.client.enqueueing.writer import not_enqueued
from pysqlq.client.parts import Parts
from pysqlq.db.connect import borrow
from pysqlq.db.home import homes_of
from pysqlq.errors import DatabaseError, EnqueueError
from pysqlq.execution.context import running
from pysqlq.tasks.pending import InlineId, JobHandle, PendingJob, Tie, is_from
from pysqlq.tasks.registry import Registry
from pysqlq.tasks.shared import SharedJob

_MOST_NAMED = 10


class Router:
    """It stands in for the client of a set's tasks."""

    client = None

    def __init__(self, registry: Registry) -> None:
        self.registry, self.codec, self.refusal = registry, registry.codec, registry.refusal
        self._clients: list[Parts] = []
        self._defaults: list[Parts] = []  # The latest comes first.

    def add(self, parts: Parts, *, is_default: bool) -> None:
        parts.registry.include(self.registry, parts.enqueuer)
        if parts not in self._clients:
            self._clients = [*self._clients, parts]
            Connections.introduce([each.connections for each in self._clients])
        if is_default:
            self._defaults = [parts, *(other for other in self._defaults if other is not parts)]

    def submit(self, job: PendingJob) -> JobHandle[Any]:
        return self._submit(_shared(job), job.connection)

    async def asubmit(self, job: PendingJob) -> JobHandle[Any]:
        shared = _shared(job)
        # Finding where a connection leads may take a query.
        if len(self._clients) > 1 and (job.connection is not None or self._current_connection()):
            return await self._clients[0].connections.in_thread(job.connection, lambda used: self._submit(shared, used))
        parts = self.choose(job.task, shared)
        return await parts.enqueuer.asubmit(shared.taken_by(parts.registry.client))

    def _submit(self, job: SharedJob, connection: object) -> JobHandle[Any]:
        parts = self.choose(job.task, job, None if job.connection is None else connection, connection)
        taken = job.taken_by(parts.registry.client)
        taken.connection = connection
        return parts.enqueuer.submit(taken)

    def choose(
        self, what: str, job: SharedJob | None = None, connection: object = None, current: object = None
    ) -> Parts:
        """What the job says comes first, and must agree. Its surroundings only settle what is left."""
        choices = self._clients
        if len(choices) == 1:  # That client refuses a handle or a connection that is not its own.
            return choices[0]
        if not choices:
            raise EnqueueError(f"can't enqueue {what}: no client includes its set; call client.include(tasks)")
        said = ""
        for clue, found in self._clues(job, connection):
            if not found:
                raise EnqueueError(f"can't enqueue {what}: {clue} none of its clients, which are {_listed(choices)}")
            if not (agreed := [parts for parts in found if parts in choices]):
                raise EnqueueError(f"can't enqueue {what}: {said}, but {clue} {_listed(found)}")
            choices, said = agreed, f"{clue} {_listed(found)}"
        if len(choices) == 1:
            return choices[0]
        if connection is None and (get := self._current_connection()) and (current := current or get()) is not None:
            led_to = [parts for parts in self._led_to_by(current) if parts in choices]
            choices, said = (led_to, "connection") if led_to else (choices, said)
        here = running.get(None)
        running_in = [parts for parts in choices if here and parts.registry.client is here.client]
        # Clients that are left by a handle or a connection have one database, so any of them will do.
        for parts in (*running_in, *self._defaults, *(choices[-1:] if said else ())):
            if parts in choices:
                return parts
        raise EnqueueError(
            f"can't enqueue {what}: it could go to {_listed(choices, 'or')}; "
            "choose with using(client=...) or a connection, or give one of them include(tasks, default=True)"
        )

    def _current_connection(self) -> Callable[[], object] | None:
        """The function that gives the application's connection, if every client was given the same one."""
        first, *others = (parts.connections.destination().current_connection for parts in self._clients)
        return first if first and all(other == first for other in others) else None

    def _clues(self, job: SharedJob | None, connection: object) -> Iterator[tuple[str, list[Parts]]]:
        if job and (named := job.overrides.get("client")) is not None:
            yield "its client is", [parts for parts in self._clients if parts.registry.client is named]
        for option, handle in _handles(job.options if job else {}):
            yield f'its "{option}" is a handle of', self._with_job(handle)
        if connection is not None:
            found = self._led_to_by(connection)
            # In a test, every client has a throwaway database, and the application's connection is not used.
            if found or not all(parts.connections.is_confined for parts in self._clients):
                yield "its connection leads to", found

    def _with_job(self, handle: JobHandle[Any]) -> list[Parts]:
        """Comparing URLs may ask their servers, so it is done only for a handle that another client has made."""
        makers = [parts for parts in self._clients if handle.comes_from(parts.results)]
        if makers and handle.origin in (None, url := makers[0].connections.url):
            return [*makers, *(each for each in self._clients if each not in makers and each.connections.url == url)]
        return [parts for parts in self._clients if is_from(handle, parts.connections.url)]

    def _led_to_by(self, connection: object) -> list[Parts]:
        if known := [parts for parts in self._clients if parts.connections.leads_here(connection)]:
            return known
        homes = [(parts, parts.connections.real_home()) for parts in self._clients]
        may_ask = not self._clients[0].connections.is_confined
        try:
            link = borrow(connection, loops.calling_loop())
            found = homes_of(link, connection, [home for _, home in homes if home], may_ask=may_ask)
        except DatabaseError as error:
            raise not_enqueued(error, may_have_committed=False) from error
        return [parts for parts, home in homes if home in found]


def _shared(job: PendingJob) -> SharedJob:
    if not isinstance(job, SharedJob):
        raise EnqueueError(f"can't enqueue {job.task}: it is a client's own task, and not one of this set")
    return job


def _handles(options: Mapping[str, Any]) -> Iterator[tuple[str, JobHandle[Any]]]:
    """A plain id says nothing of its queue."""
    for option, ties in (("after", options.get("after", ())), ("batch", [options.get("batch")])):
        for tie in ties:
            if isinstance(handle := tie.handle if isinstance(tie, Tie | InlineId) else tie, JobHandle):
                yield option, handle


def _listed(clients: Sequence[Parts], last_word: str = "and") -> str:
    names = [repr(parts.registry.client) for parts in clients[:_MOST_NAMED]]
    names += [f"{len(clients) - _MOST_NAMED} more"] * (len(clients) > _MOST_NAMED)
    return f" {last_word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
