"""How an operation is called."""

from typing import Any

from pysqlq.db.link import Link, Rows
from pysqlq.errors import Deadlock

_DEADLOCK_TRIES = 10


class Calls:
    def __init__(self, link: Link) -> None:
        self.link = link

    def _call(self, operation: str, /, **parameters: Any) -> Rows:
        # A deadlock undoes the whole transaction, so only a call that is one by itself can be repeated.
        for _ in range(_DEADLOCK_TRIES - 1 if self.link.autocommits() else 0):
            try:
                return self.link.call(operation, parameters)
            except Deadlock:
                continue
        return self.link.call(operation, parameters)

    def _rows(self, operation: str, columns: int, /, **parameters: Any) -> Rows:
        """The columns that this release knows. A later release's routines may return more after them."""
        rows = self._call(operation, **parameters)
        return [row[:columns] for row in rows] if rows and len(rows[0]) > columns else rows

    def _number(self, operation: str, /, **parameters: Any) -> int:
        return int(self._call(operation, **parameters)[0][0])
