"""One shard, and what keeps its troubles from using up the web server's threads."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from pysqlq.client import Client, parts_of
from pysqlq.db.install.migrate import check_schema
from pysqlq.errors import Busy, DatabaseError, SchemaError, is_outage
from pysqlq.web import asking

T = TypeVar("T")

_REQUESTS_AT_ONCE = 2  # Waitress has four threads.


class Shard:
    def __init__(self, name: str, client: Client, leave_thread: Callable[[], object]) -> None:
        self.name = name
        self.client = client
        self._leave_thread = leave_thread
        self._is_migrated = False
        self._pulse = self.question(_read_a_job)
        self._room = threading.Condition()
        self._admitted_at: list[float] = []

    def question(self, read: Callable[[Client], T]) -> asking.Question[T]:
        def checked() -> T:
            # A shard may be away when the dashboard starts, so its schema is checked when it first answers.
            if not self._is_migrated:
                with parts_of(self.client).connections.own_link() as link:
                    check_schema(link)
                self._is_migrated = True
            return read(self.client)

        return asking.Question(self.name, checked, self._leave_thread)

    @contextmanager
    def admission(self) -> Iterator[None]:
        """For a request that will use the database on its own thread. It is refused if it would be stuck there."""
        error = self._pulse.put()().error
        # Any other error came quickly, and may not concern this page.
        if isinstance(error, DatabaseError) and (is_outage(error) or isinstance(error, SchemaError)):
            raise DatabaseError(str(error))
        with self._room:
            while len(self._admitted_at) >= _REQUESTS_AT_ONCE:
                left = max(self._admitted_at) + asking.PATIENCE - time.monotonic()
                if left <= 0:
                    raise Busy("earlier requests are still waiting for this shard")
                self._room.wait(left)
            self._admitted_at.append(now := time.monotonic())
        try:
            yield
        finally:
            with self._room:
                self._admitted_at.remove(now)
                self._room.notify_all()


def _read_a_job(client: Client) -> None:
    with parts_of(client).connections.store() as store:
        store.get_job(0)
