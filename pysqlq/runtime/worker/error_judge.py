"""Asks the database, from a job's thread, whether an error fails the job for good."""

import threading

from pysqlq.config import Settings
from pysqlq.db.pool import Pool
from pysqlq.db.url import parse_url
from pysqlq.errors import DatabaseError
from pysqlq.records import Verdict
from pysqlq.store import Store


class ErrorJudge:
    def __init__(self, settings: Settings, process_id: int) -> None:
        self._pool = Pool(parse_url(settings.database), settings.database_timeout)
        self._process_id = process_id
        self._lock = threading.Lock()  # A flood of errors must not open a connection for each thread.

    def __call__(self, job_id: int) -> Verdict | None:
        """Gives None if the database can't be asked."""
        if not self._lock.acquire(timeout=1):
            return None
        try:
            with self._pool.connection() as connection:
                return Store(connection).judge_error(self._process_id, job_id)
        except DatabaseError:
            return None
        finally:
            self._lock.release()
