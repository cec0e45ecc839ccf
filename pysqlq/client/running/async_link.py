"""An async test's connection, for the thread that works off its jobs."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from pysqlq.client.connections import Connections
from pysqlq.db.link import Link, Rows, T
from pysqlq.errors import ConfigError, StepError
from pysqlq.loops import wait_for, would_block_its_loop


class AsyncConnectionLink(Link):
    """Each use is handed to the test's loop. It borrows anew, since a session that a job commits changes connection."""

    def __init__(self, connections: Connections, connection: object, dialect: str) -> None:
        self._connections = connections
        self._connection = connection
        self.dialect = dialect
        self._one_at_a_time = ThreadPoolExecutor(1)

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        return self._use(lambda link: link.run(statement, parameters))

    def call(self, operation: str, parameters: Mapping[str, Any]) -> Rows:
        return self._use(lambda link: link.call(operation, parameters))

    def autocommits(self) -> bool:
        return self._use(lambda link: link.autocommits())

    def start(self, action: Callable[[], T]) -> Future[T]:
        answer: Future[T] = _LoopBound()

        def run() -> None:
            try:
                answer.set_result(action())
            except BaseException as error:
                answer.set_exception(error)

        self._one_at_a_time.submit(copy_context().run, run)
        return answer

    def _use(self, action: Callable[[Link], T]) -> T:
        def on_link(used: object) -> T:
            link = self._connections.application_link(used)
            assert link is not None
            return action(link)

        if would_block_its_loop():
            raise ConfigError("on a test's async connection, an async job must await adelay and the other such forms")
        return wait_for(self._connections.in_thread(self._connection, on_link))


class _LoopBound(Future[T]):
    def result(self, timeout: float | None = None) -> T:
        if not self.done() and would_block_its_loop():
            raise StepError("on an async connection, an async job must await astep, asleep, areceive and acheckpoint")
        return super().result(timeout)
