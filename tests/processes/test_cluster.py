"""On Galera a row's lock holds only on its own node, so the queue has one writer at a time."""

from contextlib import closing

import pytest

from pysqlq.errors import ReadOnly
from tests.support.database import wait_until
from tests.support.galera import clustered_queue
from tests.support.proxy import Proxy

pytestmark = [pytest.mark.slow, pytest.mark.only("mariadb")]

REFUSAL = "a queue needs all its writes on one node of a cluster"
JOBS = 150


def test_one_node_writes_and_another_takes_over_when_it_is_lost(kind, site_on):
    with clustered_queue() as (first, second, third), closing(Proxy(first.url)) as balancer:
        site = site_on(balancer.url)
        main = site.supervise().ready()
        astray = site.supervise(PYSQLQ_DATABASE_URL=second.url)
        astray.wait_for_log(REFUSAL)
        assert f":{first.server.port}" in astray.log and "working on" not in astray.log
        astray.stop()

        far_off = third.enqueue("nothing", wait=3600)
        with pytest.raises(ReadOnly, match=REFUSAL):
            third.store.cancel([far_off])
        ids = [node.enqueue("limited_nap", [0.02, "key"]) for node in (first, second, third) * (JOBS // 3)]
        other = site.supervise().ready()
        site.wait_for_events("end", 10)
        first.server.crash()
        balancer.lead_to(second.url)
        wait_until(lambda: third.query("SHOW STATUS LIKE 'wsrep_cluster_size'")[0][1] == "2")
        ids.append(third.enqueue("nothing"))

        wait_until(lambda: third.counts() == {"finished": len(ids), "scheduled": 1}, 120)
        assert sorted(event["id"] for event in site.events("start")) == sorted(ids[:JOBS])
        assert site.most_at_once() == 1
        assert (main.stop(), other.stop()) == (0, 0)
        assert third.store.list_processes() == [] and third.store.list_damage() == {}
