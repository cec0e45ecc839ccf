"""A replica takes over, while the old primary stays up, read-only, with its connections open."""

import time
from contextlib import closing

import pytest

from pysqlq import Client, EnqueueError
from pysqlq.config import Settings
from pysqlq.runtime.reconnecting import GaveUp, ReconnectingConnection
from pysqlq.runtime.wake_up import WakeUp
from tests.support.database import wait_until
from tests.support.replication import catch_up, replicated_queue

pytestmark = [pytest.mark.slow, pytest.mark.only("postgres", "mariadb")]

EVERY_SECOND = {"tick": {"task": "mark", "schedule": "every second"}}


@pytest.fixture
def pair(kind, tmp_path):
    with replicated_queue(kind, tmp_path) as made:
        yield made


def assert_is_an_outage(url):
    """A process waits for the server, using up no tries, and tells the liveness probe of no failure."""
    failing = []
    database = ReconnectingConnection(Settings(), url, WakeUp(), lambda: len(failing) == 3, listens=True)
    database.on_failing = failing.append
    with pytest.raises(GaveUp):
        database.call(lambda store: store.peek(1), tries=1)
    assert failing == [False] * 3


def test_every_process_moves_to_the_new_primary(pair, site_on):
    site = site_on(pair.url)
    # The idle worker never polls by itself on PostgreSQL, so its listener must move too.
    idle = {"queues": ["idle"], **({"polling_interval": 3600} if pair.old.dialect == "postgres" else {})}
    site.configure(
        workers=[{"queues": ["default"]}, {"queues": ["busy"]}, idle],
        recurring=EVERY_SECOND,
        process_heartbeat_interval=0.3,
        **({"listen_url": pair.url} if pair.old.dialect == "postgres" else {}),
    )
    running = pair.old.enqueue("hold", queue="busy")
    supervisor = site.supervise().ready(3)
    site.wait_for_events("start")
    site.wait_for_events("mark")

    pair.demote()
    site.release()
    supervisor.wait_for_log("trying again", 6)
    pair.promote()
    assert pair.new.state(running) == "claimed"
    pair.proxy.lead_to(pair.new.url)
    moved_at = time.time()

    pair.new.wait_for(pair.new.enqueue("nothing", queue="idle", wait=0.1), "finished")
    pair.new.wait_for(pair.new.enqueue("nothing", queue="idle"), "finished")
    assert pair.new.wait_for(running, "finished").attempts == 1
    wait_until(lambda: any(event["due"] > moved_at for event in site.events("mark")))
    ticks = [event["due"] for event in site.events("mark")]
    assert len(ticks) == len(set(ticks))
    assert supervisor.stop() == 0
    assert pair.new.store.list_processes() == []
    assert "ERROR" not in supervisor.log and "starting another" not in supervisor.log


def test_a_client_moves_at_its_next_call_and_can_read_a_replica(pair, site_on):
    site = site_on(pair.new.url)
    single, bulk, reader = clients = [Client(pair.url) for _ in range(3)]
    for client in clients:
        client.enqueue("before")
    catch_up(pair.old.server, pair.new.server)
    assert "default" in site.run("status").stdout
    assert site.run("jobs", "list").stdout.count("before") == 3
    assert "read-only" in site.error("jobs", "cancel", "--all")
    assert_is_an_outage(pair.new.url)

    pair.demote()
    assert_is_an_outage(pair.url)
    with closing(Client(pair.url)) as late, pytest.raises(EnqueueError, match="is read-only"):
        late.enqueue("refused")
    pair.promote()
    pair.proxy.lead_to(pair.new.url)
    job = single.enqueue("after")
    assert reader.get(job.id).task == "after"
    bulk.enqueue_all(bulk.job("after") for _ in range(4500))
    assert (pair.old.counts(), pair.new.counts()) == ({"ready": 3}, {"ready": 4504})


@pytest.mark.only("mariadb")
def test_a_user_who_could_write_on_a_read_only_server_does_not(pair, site_on):
    pair.old.server.create_user("by_role")
    pair.old.server.admin(
        "CREATE ROLE operator",
        "GRANT ALL ON *.* TO operator",
        "GRANT operator TO by_role",
        "SET DEFAULT ROLE operator FOR by_role",
    )
    clients = [Client(pair.administrators_url), Client(pair.url.replace("//queue:", "//by_role:"))]
    site = site_on(pair.administrators_url)
    site.configure(recurring=EVERY_SECOND)
    running = [client.enqueue("hold") for client in clients]
    supervisor = site.supervise()
    site.wait_for_events("start", 2)

    pair.demote()
    site.release()
    for client in clients:
        with pytest.raises(EnqueueError, match="is read-only"):
            client.enqueue("nothing")
    supervisor.wait_for_log("trying again", 4)
    assert [pair.old.state(job.id) for job in running] == ["claimed"] * 2
    pair.promote()
    pair.proxy.lead_to(pair.new.url)
    for job in [*running, *(client.enqueue("nothing") for client in clients)]:
        assert pair.new.wait_for(job.id, "finished").attempts == 1


@pytest.mark.only("postgres")
def test_the_primary_is_found_among_several_hosts(pair, site_on):
    pair.old.query("ALTER ROLE CURRENT_USER SET default_transaction_isolation = 'serializable'")
    catch_up(pair.old.server, pair.new.server)

    def url(*databases):
        ports = ",".join(str(db.server.port) for db in databases)
        return f"postgresql://queue:secret-word@/queue?host=127.0.0.1,127.0.0.1&port={ports}"

    job = Client(url(pair.new, pair.old)).enqueue("nothing")
    with pytest.raises(EnqueueError, match="is read-only"):
        Client(url(pair.old, pair.new) + "&target_session_attrs=standby").enqueue("nothing")
    assert Client(url(pair.new, pair.new)).status().processes == []
    supervisor = site_on(url(pair.old, pair.new)).supervise()
    pair.old.wait_for(job.id, "finished")

    pair.demote()
    supervisor.wait_for_log("trying again", 3)
    pair.promote()
    pair.new.wait_for(pair.new.enqueue("nothing", wait=0.1), "finished")
