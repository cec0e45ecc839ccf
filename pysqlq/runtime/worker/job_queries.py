"""The one connection on which a worker's jobs ask the database about themselves."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pysqlq.config import Settings
from pysqlq.db.pool import Pool
from pysqlq.db.url import parse_url
from pysqlq.errors import Busy, DatabaseError
from pysqlq.store import Store
from pysqlq.values.records import Judgement


class JobQueries:
    def __init__(self, settings: Settings, process_id: int) -> None:
        self._pool = Pool(parse_url(settings.database), settings.database_timeout)
        self._process_id = process_id
        self._lock = threading.Lock()  # A flood of questions must not open a connection for each thread.

    @contextmanager
    def store(self, timeout: float = -1) -> Iterator[Store]:
        if not self._lock.acquire(timeout=timeout):
            raise Busy("other jobs are using the connection")
        try:
            with self._pool.connection() as connection:
                yield Store(connection)
        finally:
            self._lock.release()

    def judge_error(self, job_id: int) -> Judgement | None:
        """Whether an error fails the job for good. Gives None if the database can't be asked."""
        try:
            with self.store(timeout=1) as store:
                return store.judge_error(self._process_id, job_id)
        except DatabaseError:
            return None
