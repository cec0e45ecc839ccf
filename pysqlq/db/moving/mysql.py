"""A copy's rows on MySQL and MariaDB, whose tables are the common form."""

from collections.abc import Callable, Iterator
from typing import Any

import pymysql

from pysqlq.db.link import Link
from pysqlq.db.moving import tables
from pysqlq.db.moving.side import Page, Row, Side, is_null, moment
from pysqlq.db.mysql import Connection


class DialectSide(Side):
    driver_error = pymysql.Error

    def __init__(self, link: Link) -> None:
        assert isinstance(link, Connection)
        super().__init__(link)
        self._own = link

    def _names(self, query: str) -> list[str]:
        cursor = self._own.connection.cursor()
        cursor.execute(query)
        return [column[0] for column in cursor.description]

    def _stream(self, query: str) -> Iterator[Row]:
        cursor = self._own.connection.cursor(pymysql.cursors.SSCursor)
        cursor.execute(query)
        try:
            yield from iter(cursor.fetchone, None)
        except BaseException:
            cursor._result.unbuffered_active = False  # PyMySQL would read all the rest, only to drop it.
            self._own.close()
            raise

    def _write(self, table: str, page: Page) -> None:
        kinds = tables.common_columns(table)
        spellings: dict[str, Callable[[Any], str]] = {"text": self._own.literal, "time": _time}
        columns = {}
        for name, values in page.items():
            if not is_null(values):
                spell = spellings.get(kinds[name], repr)
                # Most columns have few values, and spelling one takes longer than finding it.
                spelt = {value: "NULL" if value is None else spell(value) for value in set(values)}
                columns[f"`{name}`"] = map(spelt.__getitem__, values)
        rows = "),(".join(map(",".join, zip(*columns.values(), strict=True)))
        self.link.run(self.statement("write", table=f"sqlq_{table}", columns=", ".join(columns), values=f"({rows})"))


def _time(microseconds: int) -> str:
    return f"'{moment(microseconds).isoformat(' ').removesuffix('+00:00')}'"
