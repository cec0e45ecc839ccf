"""A real Galera cluster of three nodes, on loopback."""

from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tests.support.database import Database, wait_until
from tests.support.servers import NotInstalled, OwnServer, free_port, program

PROVIDER = Path("/usr/lib/galera/libgalera_smm.so")


def _options(port, peers):
    provider = f"gmcast.listen_addr=tcp://127.0.0.1:{port};ist.recv_addr=127.0.0.1:{free_port()};gcache.size=32M"
    return [
        "--binlog-format=ROW",
        "--innodb-autoinc-lock-mode=2",
        "--innodb-log-file-size=16M",
        "--wsrep-on=ON",
        f"--wsrep-provider={PROVIDER}",
        f"--wsrep-provider-options={provider}",
        f"--wsrep-cluster-address=gcomm://{peers}",
        f"--wsrep-node-name=node{port}",
        f"--wsrep-node-address=127.0.0.1:{port}",
        f"--wsrep-sst-receive-address=127.0.0.1:{free_port()}",
    ]


def _is_synced(server):
    with closing(server.connect()) as connection:
        return connection.run("SHOW STATUS LIKE 'wsrep_local_state_comment'")[0][1] == "Synced"


@contextmanager
def cluster():
    """Gives the three servers."""
    program("rsync", "rsync")
    if not PROVIDER.exists():
        raise NotInstalled("Galera is not installed; on Debian: apt-get install galera-4")
    ports, servers = [free_port() for _ in range(3)], []
    with ExitStack() as cleanup:
        for port in ports:
            options = _options(port, f"127.0.0.1:{ports[0]}" if servers else "")
            servers.append(OwnServer("mariadb", *options, durable=False, joins_cluster=bool(servers)))
            cleanup.callback(servers[-1].remove)
            wait_until(lambda: all(map(_is_synced, servers)))
        yield servers


@contextmanager
def clustered_queue():
    """Gives one queue, as each node has it."""
    with cluster() as servers, ExitStack() as cleanup:
        servers[0].create_database("queue")
        for server in servers:
            server.admin("SET wsrep_sync_wait = 15", "SELECT 1 FROM mysql.user")
        nodes = [Database("mariadb", server.url("queue", "queue"), server) for server in servers]
        for node in nodes:
            cleanup.callback(node.close)
            node.query("SET wsrep_sync_wait = 15")  # A test's reads then see what any node has committed.
        nodes[0].migrate()
        assert [node.counts() for node in nodes] == [{}] * 3
        yield nodes
