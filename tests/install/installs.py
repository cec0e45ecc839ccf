"""Installed queues for tests that change the schema. On MySQL an install is slow, so one serves many tests."""

from contextlib import closing, contextmanager, suppress

from pysqlq import DatabaseError
from pysqlq.db.install import ledger, sources
from tests.install.helpers import catalog
from tests.support.database import Database


class Installs:
    def __init__(self, databases):
        self._databases = databases
        self._used = {}
        self._catalogs = {}

    def fresh_catalog(self, kind):
        if kind not in self._catalogs:
            with self.lend(kind):
                pass
        return self._catalogs[kind]

    @contextmanager
    def lend(self, kind):
        with closing(self._restored(kind) or self._new(kind)) as db:
            yield db
        if db.dialect == "mysql":
            self._used[kind] = db.url

    def _new(self, kind):
        db = Database(kind, self._databases.create(kind), self._databases.server(kind))
        db.migrate()
        if kind not in self._catalogs:
            self._catalogs[kind] = catalog(db)
        return db

    def _restored(self, kind):
        """The last test's queue, if `migrate` can make it equal to a fresh one again."""
        if kind not in self._used:
            return None
        db = Database(kind, self._used.pop(kind), self._databases.server(kind))
        # A client that the last test left open would be taken for a transaction that holds a migration up.
        left_open = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()"
        for (connection_id,) in db.query(left_open):
            with suppress(DatabaseError):  # It may have closed by itself meanwhile.
                db.query(f"KILL {connection_id}")
        version = sources.schema_version(db.dialect)
        db.link.run_script(ledger.record_altered(db.dialect, version, completed=version))
        db.link.run_script(ledger.record_release(db.dialect))
        db.migrate()
        if catalog(db) != self._catalogs[kind]:
            db.close()
            return None
        db.empty()
        return db
