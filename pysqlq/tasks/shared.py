"""A task of a set, which belongs to no client. Each client that includes the set has a copy of its definition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pysqlq.errors import EnqueueError
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.pending import PendingJob, Producer


class SharedDefinition(Definition):
    copies: dict[object, Definition]  # These are by client.

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.copies = {}

    def copy_for(self, producer: Producer) -> Definition:
        """The copy stores values with its client's types, and shares everything else."""
        copy = self.copies[producer.client] = object.__new__(Definition)
        copy.__dict__ = {name: value for name, value in vars(self).items() if name not in ("annotations", "copies")}
        copy.producer = producer
        return copy

    def in_client(self, client: object) -> Definition:
        try:
            return self.copies[client]
        except (KeyError, TypeError):
            raise not_included(self.name, client) from None

    def job(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], overrides: Mapping[str, Any], instance: object = None
    ) -> "SharedJob":
        """The job is made now, as the caller may change its arguments. Any client that can store them will do."""
        named = overrides.get("client")
        makers = list(self.copies.values()) if named is None else [self.in_client(named)]
        for maker in makers or [self]:
            try:
                job = Definition.job(maker, args, kwargs, overrides, instance)
            except EnqueueError:
                if not makers or maker is makers[-1]:
                    raise
            else:
                break
        parts = job.task, job.args, job.kwargs, job.encoded_args, job.options, job.connection, None
        return SharedJob(*parts, self, maker, overrides)


@dataclass(slots=True)
class SharedJob(PendingJob):
    """A job of a set's task, which no client has taken yet."""

    definition: SharedDefinition = None  # type: ignore[assignment]
    maker: Definition = None  # type: ignore[assignment]
    overrides: Mapping[str, Any] = None  # type: ignore[assignment]

    def taken_by(self, client: object) -> PendingJob:
        taker = self.definition.in_client(client)
        if taker is not self.maker and (self.overrides.get("client") is not None or self._depends_on_types(taker)):
            return taker.job(self.args, self.kwargs, self.overrides)
        return PendingJob(self.task, self.args, self.kwargs, self.encoded_args, dict(self.options), self.connection)

    def _depends_on_types(self, taker: Definition) -> bool:
        return '"$type"' in self.encoded_args or taker.annotations.has_arguments


def not_included(what: str, client: object) -> EnqueueError:
    if not hasattr(client, "include"):
        return EnqueueError(f"can't enqueue {what}: client= takes a Client, not a {type(client).__name__}")
    return EnqueueError(f"can't enqueue {what}: {client!r} does not include its set; call client.include(tasks)")
