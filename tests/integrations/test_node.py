import subprocess

import pytest

from tests.integrations.conftest import EXAMPLES
from tests.support.database import wait_until
from tests.support.manual import PROJECT
from tests.support.servers import NotInstalled, program

pytestmark = [pytest.mark.slow, pytest.mark.only("postgres", "mysql")]


def test_a_node_producer_and_worker_share_a_limit_with_python(blank_db, example):
    db, site, node = blank_db, example("node"), program("node", "nodejs npm")
    modules = PROJECT / "examples/node/node_modules"
    if not modules.exists():
        raise NotInstalled("run npm install in examples/node")
    site.environment |= {"DATABASE_URL": db.url, "PYSQLQ_DATABASE_URL": db.url, "PYSQLQ_APP": "jobs:client"}
    site.environment["NODE_PATH"] = str(modules)
    site.run("migrate")
    for account in ("7", "-1"):
        subprocess.run([node, "producer.js", account], cwd=site.folder, env=site.environment, check=True)
    assert (db.query("SELECT * FROM orders"), db.counts()) == ([(7,)], {"ready": 1})

    javascript = site.launch([node, "worker.js"]).wait_for_log("end 7")
    python = site.supervise("--threads", 1).ready()
    results = "SELECT DISTINCT result FROM sqlq_jobs WHERE id > 1 AND result IS NOT NULL"
    while len(db.query(results)) < 2:
        for _ in range(20):
            db.enqueue("sync", {"account": 7})
        wait_until(lambda: db.counts().keys() == {"finished"})
    assert javascript.stop() == python.stop() == 0

    lines = [line.split() for line in (javascript.log + python.log).splitlines() if line.startswith(("start", "end"))]
    running = most = 0
    for event, _, _ in sorted(lines, key=lambda line: (line[2], line[0])):
        running += 1 if event == "start" else -1
        most = max(most, running)
    assert (most, db.store.list_processes()) == (2, [])
    assert len((EXAMPLES / "node" / "worker.js").read_text().splitlines()) < 100
