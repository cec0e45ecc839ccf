"""A copy's rows on SQLite."""

import re
import sqlite3
from collections.abc import Iterator

from pysqlq.db import scripts
from pysqlq.db.link import Link
from pysqlq.db.moving import tables
from pysqlq.db.moving.side import Page, Row, Side, is_null
from pysqlq.db.sqlite import Connection


class DialectSide(Side):
    driver_error = sqlite3.Error

    def __init__(self, link: Link) -> None:
        assert isinstance(link, Connection)
        super().__init__(link)
        self._raw = link.raw

    def _names(self, query: str) -> list[str]:
        return [column[0] for column in self._raw.execute(query).description]

    def _stream(self, query: str) -> Iterator[Row]:
        yield from self._raw.execute(query)

    def _write(self, table: str, page: Page) -> None:
        kinds, own = tables.common_columns(table), tables.definitions("sqlite").get(table, {})
        page = {
            name: [None if each is None else each / 1_000_000 for each in values] if kinds[name] == "time" else values
            for name, values in page.items()
            if not is_null(values)
        }
        known = scripts.statements("sqlite", "copy")
        for template in scripts.split_queries(known.get(f"write_{table}") or known["write"] * bool(own)):
            columns = [name for name in page if name in own and name not in re.findall(r"\w+", template)]
            values = ", ".join(f":{name}" for name in columns)
            self._run_for_each(template.format(table=f"sqlq_{table}", columns=", ".join(columns), values=values), page)

    def _run_for_each(self, statement: str, page: Page) -> None:
        """Binding by position is several times as fast as by name."""
        bound = [page[name] for name in re.findall(r":(\w+)", statement) if name in page]
        statement = re.sub(r":(\w+)", lambda match: "?" if match[1] in page else "NULL", statement)
        self._raw.executemany(statement, zip(*bound, strict=True))
