"""Tasks that need no client and no database, until a client includes them."""

from typing import TYPE_CHECKING, Any, Unpack

from pysqlq.client.declarations import Declarations
from pysqlq.client.declaring import Declarer
from pysqlq.client.enqueueing.making import Arguments, make_job
from pysqlq.client.routing import Router
from pysqlq.errors import ConfigError
from pysqlq.tasks.options import EnqueueOptions
from pysqlq.tasks.pending import JobHandle, PendingJob
from pysqlq.tasks.registry import Registry

if TYPE_CHECKING:
    from pysqlq.client.client import Client


class TaskSet(Declarations):
    """Declares tasks as a client does. The prefix goes before the name of each task."""

    def __init__(self, prefix: str = "") -> None:
        if not isinstance(prefix, str):
            raise ConfigError(f"a set's prefix must be text, not a {type(prefix).__name__}")
        self._router = Router(Registry())
        self._declarer = Declarer(self._router.registry, self._router, prefix)

    def client(self, connection: object = None) -> "Client":
        """The client that a job would go to now, for what only a client does, such as a batch."""
        client: Client = self._router.choose("a job", connection=connection).registry.client
        return client

    def job(self, task: object, args: Arguments = None, **options: Unpack[EnqueueOptions]) -> PendingJob:
        """A job that is not yet enqueued: of a task, a task's name, or an instance of a dataclass task."""
        return make_job(self._router.registry, task, args, options)

    def enqueue(self, task: object, args: Arguments = None, **options: Unpack[EnqueueOptions]) -> JobHandle[Any]:
        return self._router.submit(self.job(task, args, **options))

    async def aenqueue(self, task: object, args: Arguments = None, **options: Unpack[EnqueueOptions]) -> JobHandle[Any]:
        return await self._router.asubmit(self.job(task, args, **options))


def router_of(tasks: TaskSet) -> Router:
    return tasks._router
