"""How long a migration waits for other transactions, and what it says about them meanwhile."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pysqlq.db.install import sources
from pysqlq.db.link import Link
from pysqlq.errors import DatabaseError, SchemaError

_TELL_AFTER = 0.5
_TELL_EVERY = 10.0
WATCH_EVERY = 0.1


class Patience:
    """Adds up the time for which a migration has been held up."""

    def __init__(self, seconds: float, tell: Callable[[str], None]) -> None:
        self._seconds = seconds
        self._tell = tell
        self._waited = 0.0
        self._tell_at = _TELL_AFTER

    def spend(self, seconds: float, purpose: str, blocker: str) -> None:
        """Raises SchemaError once the time is used up."""
        self._waited += seconds
        if self._waited >= self._seconds:
            raise SchemaError(
                f"migrate gave up after waiting {self._seconds:g} s to {purpose}, behind {blocker}. The queue goes "
                "on working; run migrate again once that has ended, or give it a longer --timeout"
            )
        if self._waited >= self._tell_at:
            self._tell(f"Waiting to {purpose}, behind {blocker}.")
            self._tell_at = self._waited + _TELL_EVERY


def blockers(link: Link) -> list[str]:
    """Describes the transactions that hold the migration up, as exactly as this user may know them."""
    for name in ("blockers", "likely_blockers"):
        with suppress(DatabaseError):  # On MySQL the first needs a privilege.
            return [row[0] for row in link.run(sources.statement(link.dialect, name))]
    return []


@contextmanager
def watching(observer: Link, on_blockers: Callable[[list[str]], None]) -> Iterator[None]:
    """Looks for blockers from a second connection, because PostgreSQL names them only while a statement waits."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(WATCH_EVERY):
            if found := blockers(observer):
                on_blockers(found)

    thread = threading.Thread(target=watch, name="pysqlq-migrate", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
