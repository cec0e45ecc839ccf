import subprocess

import pytest

from tests.integrations.conftest import EXAMPLES
from tests.support.database import wait_until
from tests.support.manual import PROJECT
from tests.support.servers import NotInstalled, program

pytestmark = [pytest.mark.slow, pytest.mark.only("postgres", "mysql")]


@pytest.fixture
def site(blank_db, example):
    modules = PROJECT / "examples/node/node_modules"
    if not modules.exists():
        raise NotInstalled("run npm install in examples/node")
    site = example("node")
    site.environment |= {"DATABASE_URL": blank_db.url, "PYSQLQ_DATABASE_URL": blank_db.url, "PYSQLQ_APP": "jobs:client"}
    site.environment["NODE_PATH"] = str(modules)
    site.run("migrate")
    return site


def test_a_node_producer_and_worker_share_a_limit_with_python(blank_db, site):
    db, node = blank_db, program("node", "nodejs npm")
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


WITH_IDS_AS_GIVEN = """
async function main() {
  const database = await require("./database")();
  const enqueue = async (task, options) => (await database.call("enqueue", task, "[]", JSON.stringify(options)))[0].id;
  const [parent, batch] = [await enqueue("parent", {}), await enqueue("pysqlq.batch", {})];
  await enqueue("child", { after: [parent], batch });
  await database.call("cancel", JSON.stringify([parent]));
  console.log(typeof parent);
  await database.close();
}
main();
"""


def test_ids_go_back_as_nodes_drivers_gave_them(blank_db, site):
    db = blank_db
    site.write("ids.js", WITH_IDS_AS_GIVEN)
    run = site.launch([program("node", "nodejs npm"), "ids.js"])
    assert (run.wait(), run.log) == (0, "string\n" if db.dialect == "postgres" else "number\n")
    db.store.dispatch(100)
    assert db.query("SELECT task, state FROM sqlq_jobs WHERE batch_id IS NOT NULL") == [("child", "cancelled")]
