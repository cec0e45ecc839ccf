"""A copy's rows on PostgreSQL, which go both ways by COPY."""

import itertools
from collections.abc import Iterator

import psycopg

from pysqlq.db.link import Link
from pysqlq.db.moving import tables
from pysqlq.db.moving.side import Page, Row, Side, is_null, moment
from pysqlq.db.postgres import Connection


class DialectSide(Side):
    takes_nul = False
    driver_error = psycopg.Error

    def __init__(self, link: Link) -> None:
        assert isinstance(link, Connection)
        super().__init__(link)
        self._connection = link.connection

    def _described(self, query: str) -> list[psycopg.Column]:
        return self._connection.execute(query.encode(), prepare=False).description or []

    def _names(self, query: str) -> list[str]:
        return [column.name for column in self._described(query)]

    def _stream(self, query: str) -> Iterator[Row]:
        query = query.removesuffix(";")
        types = [column.type_code for column in self._described(f"{query} LIMIT 0")]
        with self._connection.cursor().copy(f"COPY ({query}) TO STDOUT".encode()) as copy:
            copy.set_types(types)
            yield from copy.rows()

    def _write(self, table: str, page: Page) -> None:
        if table != "job_rows":
            self._copy_in(table, table, page)
            return
        for own, is_finished in (("job_rows", False), ("finished_rows", True)):
            if any(chosen := [(state == "finished") == is_finished for state in page["state"]]):
                self._copy_in(own, table, {name: list(itertools.compress(page[name], chosen)) for name in page})

    def _copy_in(self, own: str, table: str, page: Page) -> None:
        kinds = tables.common_columns(table)
        columns = {
            name: [None if each is None else moment(each) for each in values] if kinds[name] == "time" else values
            for name, values in page.items()
            if name in tables.definitions("postgres")[own] and not is_null(values)
        }
        statement = self.statement("write", table=f"sqlq_{own}", columns=", ".join(columns))
        with self._connection.cursor().copy(statement.encode()) as copy:
            for row in zip(*columns.values(), strict=True):
                copy.write_row(row)
