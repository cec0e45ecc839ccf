"""The servers and databases that the tests of one runner share. No test crashes these, so they are not durable."""

import os
import secrets
import shutil
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from pysqlq.db.install.migrate import migrate
from pysqlq.db.url import parse_url
from tests.support.database import Database
from tests.support.servers import NotInstalled, OwnServer, find_server, memory_if_roomy


def missing(reason):
    """Skips loudly, except in CI."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"MISSING: {reason}")


class Databases:
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="pysqlq-test-", dir=memory_if_roomy()))
        self._servers = {}
        self._created = []
        self._migrated = {}
        self._handed_on = {}

    def server(self, kind):
        if kind != "sqlite" and kind not in self._servers:
            try:
                self._servers[kind] = find_server(kind, durable=False)
            except NotInstalled as error:
                missing(error)
        return self._servers.get(kind)

    def create(self, kind):
        name = f"sqlq_test_{secrets.token_hex(4)}"
        if kind == "sqlite":
            return f"sqlite:///{self._folder / name}.db"
        url = self.server(kind).create_database(name)
        self._created.append((kind, name))
        return url

    def with_schema(self, kind):
        """On a server it is always the same database. On SQLite it is a new copy of one."""
        if kind not in self._migrated:
            url = self.create(kind)
            migrate(parse_url(url))
            self._migrated[kind] = url
        if kind != "sqlite":
            return self._migrated[kind]
        url = self.create(kind)
        shutil.copy(parse_url(self._migrated[kind]).database, parse_url(url).database)
        return url

    @contextmanager
    def empty_queue(self, kind, *, in_own_file=False):
        """A new connection compiles each routine that it calls, which costs more than most tests, so it is reused."""
        if in_own_file:
            with closing(Database(kind, self.with_schema(kind))) as database:
                database.empty()
                yield database
            return
        url, link = self._handed_on.pop(kind, None) or (self.with_schema(kind), None)
        database = Database(kind, url, self.server(kind), link)
        database.empty()
        schema = None
        if kind == "sqlite":
            database.query("DELETE FROM sqlite_sequence")
            schema = _schema_of(database.store.link)
        yield database
        if link := database.hand_on():
            if kind != "sqlite" or (_schema_of(link) == schema and database.is_writable()):
                self._handed_on[kind] = url, link
            else:
                link.close()

    def remove(self):
        for _, link in self._handed_on.values():
            link.close()
        for kind, name in self._created:
            if not isinstance(self._servers[kind], OwnServer):  # Such a server is about to go, with all that it holds.
                self._servers[kind].drop_database(name)
        for server in self._servers.values():
            server.remove()
        shutil.rmtree(self._folder)


def _schema_of(sqlite_link):
    return set(sqlite_link.run("SELECT name, sql FROM sqlite_schema"))
