"""Completing a job in the transaction of an application's connection."""

import logging
from contextlib import suppress

from pysqlq.client.connections import Connections
from pysqlq.db.home import WrongDatabase
from pysqlq.errors import CompletionRefused, DatabaseError, Refused, StepError

log = logging.getLogger("pysqlq")


class StoredCompleter:
    def __init__(self, connections: Connections, process_id: int) -> None:
        self._connections = connections
        self._process_id = process_id
        self._route = connections.route_to(None)  # A job may override the database for its own enqueues.

    def complete(self, job_id: int, connection: object, result: str | None) -> None:
        with self._connections.along(self._route):
            self._complete(job_id, connection, result)

    def _complete(self, job_id: int, connection: object, result: str | None) -> None:
        connections = self._connections
        if connections.chosen(connection) is None and not connections.is_confined:
            raise StepError("complete needs the connection whose transaction holds the job's writes")
        try:
            link = connections.application_link(connection)
        except WrongDatabase as error:
            raise StepError(f"can't complete the job: {error.mismatch}, and no transaction spans both") from None
        if link and link.autocommits():
            log.warning("job %d calls complete outside a transaction, so its writes may happen twice", job_id)
        try:
            # A test's throwaway queue has no link of the application's.
            with connections.store(link) as store:
                store.complete(self._process_id, job_id, result)
        except Refused as error:
            raise CompletionRefused(f"can't complete job {job_id}: {error}") from None

    async def acomplete(self, job_id: int, connection: object, result: str | None) -> None:
        await self._connections.in_thread(connection, lambda given: self.complete(job_id, given, result))

    async def has_committed(self, job_id: int, *, on_loop: bool) -> bool:
        def look() -> bool:
            with suppress(DatabaseError), self._connections.along(self._route), self._connections.store() as store:
                return store.is_completed(self._process_id, job_id)
            return False

        return await self._connections.off_loop(look) if on_loop else look()
