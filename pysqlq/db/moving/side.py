"""One of a copy's two databases. Its rows come and go in pages of the common form."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from pysqlq.db import scripts
from pysqlq.db.link import Link, Rows
from pysqlq.db.moving import tables
from pysqlq.errors import DatabaseError, PysqlqError

Row = Sequence[Any]
# A page has the values of each column. A time is in microseconds since 1970, and a boolean is 0 or 1.
Page = dict[str, Sequence[Any]]

PAGE_ROWS = 5000
PAGE_CHARACTERS = 1_000_000  # However they are encoded and escaped, they fit a MySQL packet of 16 MB.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def moment(microseconds: int) -> datetime:
    return _EPOCH + _MICROSECOND * microseconds


def is_null(values: Sequence[Any]) -> bool:
    return values[0] is None and values.count(None) == len(values)


class Side(ABC):
    takes_nul = True

    def __init__(self, link: Link) -> None:
        self.link = link
        self.dialect = link.dialect

    @abstractmethod
    def _stream(self, query: str) -> Iterator[Row]:
        """Holds only one row at a time."""

    @abstractmethod
    def _names(self, query: str) -> list[str]:
        """The columns of a query that has no rows."""

    @abstractmethod
    def _write(self, table: str, page: Page) -> None: ...

    def statement(self, name: str, **texts: object) -> str:
        return scripts.filled(self.dialect, "copy", name, texts)

    def do(self, name: str, **texts: object) -> None:
        if script := self.statement(name, **texts):
            self.link.run_script(script)

    def ask(self, name: str) -> Rows:
        return self.link.run(self.statement(name))

    def count(self, query: str) -> int:
        return int(self.link.run(f"SELECT count(*) FROM ({query}) counted")[0][0])

    def last_id(self) -> int:
        return int(self.ask("last_id")[0][0])

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self.do("begin_reading")
        try:
            yield
        finally:
            with suppress(DatabaseError):  # Nothing was written, and a failure may have closed the connection.
                self.link.run("ROLLBACK")

    def digest(self) -> list[int]:
        """It changes with any row that a copy reads, and with each id that is given out."""
        found = [self.last_id()]
        for own in (own for table in tables.COPIED for own in tables.own_tables(self.dialect, table)):
            columns = [
                self.statement("digest_of_column", column=f"t.{n}") for n in tables.definitions(self.dialect)[own]
            ]
            folded = 0
            for row in self._stream(self.statement("digest", table=f"sqlq_{own} t", columns=", ".join(columns))):
                folded = hash((folded, row))
            found.append(folded)
        return found

    def queries(self, table: str) -> list[str]:
        return scripts.split_queries(self.statement(f"read_{table}")) or [f"SELECT * FROM sqlq_{table}"]

    def pages(self, table: str, query: str) -> Generator[Page, None, None]:
        given = self._names(f"SELECT * FROM ({query}) t WHERE 1 = 0")
        kinds = {name: kind for name, kind in tables.common_columns(table).items() if name in given}
        columns = [f"t.copied_{name}" if f"copied_{name}" in given else f"t.{name}" for name in kinds]
        values = [self.statement(f"as_{k}", column=c) or c for c, k in zip(columns, kinds.values(), strict=True)]
        is_text = [kind == "text" for kind in kinds.values()]
        rows: list[Row] = []
        size = 0
        for row in self._stream(f"SELECT {', '.join(values)} FROM ({query}) t{' ORDER BY t.id' * ('id' in given)}"):
            more = sum(map(len, filter(None, itertools.compress(row, is_text))))
            if rows and (len(rows) == PAGE_ROWS or size + more > PAGE_CHARACTERS):
                yield dict(zip(kinds, zip(*rows, strict=True), strict=True))
                rows, size = [], 0
            rows.append(row)
            size += more
        if rows:
            yield dict(zip(kinds, zip(*rows, strict=True), strict=True))

    def write(self, table: str, page: Page) -> None:
        for name, values in page.items():
            if tables.common_columns(table)[name] == "text" and self._flaw_in("".join(filter(None, values))):
                position, flaw = next((n, flaw) for n, text in enumerate(values) if (flaw := self._flaw_in(text or "")))
                job_ids = page.get("id" if table == "job_rows" else "job_id")
                owner = f"job {job_ids[position]}" if job_ids else "a row"
                raise PysqlqError(f"{owner} has {flaw} in sqlq_{table}.{name}; discard or change it, and copy again")
        self._write(table, page)

    def _flaw_in(self, text: str) -> str | None:
        """Only plain SQL can have stored either."""
        try:
            text.encode()
        except UnicodeEncodeError:
            return "text that is not UTF-8"
        return None if self.takes_nul or "\0" not in text else "a NUL character, which the target can't store,"
