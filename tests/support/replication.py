"""A real primary and its replica, on PostgreSQL or MariaDB, behind one address."""

from contextlib import ExitStack, closing, contextmanager

from tests.support.database import Database, private_queue, wait_until
from tests.support.proxy import Proxy, through_port
from tests.support.servers import OwnServer


def _value(server, statement):
    with closing(server.connect()) as connection:
        return connection.run(statement)[0][0]


class Pair:
    """`old` is the queue on the primary and `new` is its copy. `url` leads to the primary until it is redirected."""

    def __init__(self, old, new, proxy):
        self.old = old
        self.new = new
        self.proxy = proxy
        self.url = proxy.url
        self.administrators_url = through_port(old.server.url(old.name), proxy.port)

    def demote(self):
        """The primary stops taking writes, and keeps its connections."""
        if self.old.dialect == "postgres":
            self.old.server.admin("ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
            wait_until(lambda: self.old.query("SHOW transaction_read_only") == [("on",)])
        else:
            self.old.server.admin("SET GLOBAL read_only = ON")

    def promote(self):
        catch_up(self.old.server, self.new.server)
        if self.old.dialect == "postgres":
            self.new.server.admin("SELECT pg_promote()")
        else:
            self.new.server.admin("STOP SLAVE", "SET GLOBAL read_only = OFF")

    def fail_over(self):
        self.demote()
        self.promote()
        self.proxy.lead_to(self.new.url)


def catch_up(primary, replica):
    if primary.kind == "postgres":
        position = _value(primary, "SELECT pg_current_wal_flush_lsn()::text")
        wait_until(lambda: _value(replica, f"SELECT pg_last_wal_replay_lsn() >= '{position}'"))
    else:
        position = _value(primary, "SELECT @@gtid_binlog_pos")
        assert _value(replica, f"SELECT MASTER_GTID_WAIT('{position}', 60)") == 0


@contextmanager
def replicated_queue(kind, folder):
    with ExitStack() as cleanup:
        logged = () if kind == "postgres" else ("--log-bin=log", "--binlog-format=ROW", "--server-id=1")
        old = cleanup.enter_context(private_queue(kind, folder, *logged))
        if kind == "postgres":
            replica = OwnServer(kind, copy_of=old.server)
            cleanup.callback(replica.remove)
        else:
            replica = OwnServer(kind, "--server-id=2", "--read-only")
            cleanup.callback(replica.remove)
            source = f"MASTER_HOST = '127.0.0.1', MASTER_PORT = {old.server.port}, MASTER_USER = 'root'"
            replica.admin(f"CHANGE MASTER TO {source}, MASTER_USE_GTID = slave_pos", "START SLAVE")
        catch_up(old.server, replica)
        new = cleanup.enter_context(closing(Database(kind, replica.url(old.name, old.name), replica)))
        yield Pair(old, new, cleanup.enter_context(closing(Proxy(old.url))))
