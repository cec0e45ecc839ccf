"""The pysqlq_queue fixture. pytest loads this module by itself."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest

from pysqlq.client import Client, parts_of
from pysqlq.client.shards import checked_shards
from pysqlq.config import load_settings
from pysqlq.runtime.app import App, load_app
from pysqlq.tasks.task import Task
from pysqlq.values.plain import to_json
from pysqlq.values.records import Job


@dataclasses.dataclass(frozen=True)
class EnqueuedJob:
    task: str
    args: Sequence[Any]
    kwargs: dict[str, Any]
    queue: str
    job: Job


class ThrowawayQueue:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.work_off = client.work_off
        self.awork_off = client.awork_off
        self._registry = parts_of(client).registry

    def enqueued(self, task: Task[..., Any, Any] | str | None = None) -> list[EnqueuedJob]:
        """The jobs that have not run yet, oldest first, with their arguments as the task would get them."""
        name = task.name if isinstance(task, Task) else task
        waiting = [job for job in self.client.jobs(task=name) if job.state in ("ready", "scheduled", "blocked")]
        return [self._enqueued(self.client.get(summary.id)) for summary in waiting]

    async def aenqueued(self, task: Task[..., Any, Any] | str | None = None) -> list[EnqueuedJob]:
        """Like `enqueued`, but async loaders run on the test's loop."""
        return await parts_of(self.client).connections.off_loop(lambda: self.enqueued(task))

    def _enqueued(self, job: Job) -> EnqueuedJob:
        call, declared = self._registry.codec.decode_call(to_json(job.args)), self._registry.find(job.task)
        return EnqueuedJob(job.task, *(declared.fitted(*call) if declared else call), job.queue, job)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("pysqlq_app", "module:attr of the Client for the pysqlq_queue fixture")


@pytest.fixture
def pysqlq_client(pytestconfig: pytest.Config) -> App:
    """The application's client or shards. Override this fixture, or name them in pysqlq_app or in pysqlq.toml."""
    app = pytestconfig.getini("pysqlq_app") or load_settings({}).app
    if not app:
        pytest.fail("pysqlq_queue needs your Client: set pysqlq_app, or define a pysqlq_client fixture", pytrace=False)
    return load_app(app)


@pytest.fixture
def pysqlq_queue(pysqlq_client: App, tmp_path: Path) -> Iterator[ThrowawayQueue | dict[str, ThrowawayQueue]]:
    """Points the client, or each shard, at an empty SQLite queue for one test. No job reaches any other database."""
    with ExitStack() as queues:
        if isinstance(pysqlq_client, Mapping):
            shards = checked_shards(pysqlq_client).items()
            yield {
                name: queues.enter_context(_throwaway(client, tmp_path / f"pysqlq-{number}.db"))
                for number, (name, client) in enumerate(shards)
            }
        else:
            yield queues.enter_context(_throwaway(pysqlq_client, tmp_path / "pysqlq.db"))


@contextmanager
def _throwaway(client: Client, file: Path) -> Iterator[ThrowawayQueue]:
    with parts_of(client).connections.confined_to(f"sqlite:///{file}"):
        client.configure(connection=None, delay_jobs=True).publish()
        yield ThrowawayQueue(client)
