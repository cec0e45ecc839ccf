"""Other queues on the same shapes, timed in the same way, each beside its own plain rate."""

from typing import NamedTuple

from benchmarks.bench import fresh_database
from benchmarks.peers import Contender, Trial
from benchmarks.ties.figures import SMALL_BATCH, beside_plain, scaled


class Peer(NamedTuple):
    contender: Contender  # Its drain_jobs are the plain jobs.
    members: int  # of the one batch
    batches: int
    links: int
    environment: dict[str, str]


DBOS = Contender(
    "DBOS", "postgres", "with_dbos.py", 1000, "SELECT 1 FROM dbos.workflow_status WHERE status <> 'SUCCESS' LIMIT 1"
)
PG_BOSS = Contender(
    "pg-boss", "postgres", "with_pgboss.js", 50_000, "SELECT 1 FROM pgboss.job WHERE state <> 'completed' LIMIT 1"
)
ALL = [
    Peer(DBOS, 1000, 100, 300, {}),
    Peer(PG_BOSS, 50_000, 2000, 15, {}),
    Peer(PG_BOSS._replace(name="pg-boss in own loop"), 50_000, 2000, 1000, {"BENCH_OWN_LOOP": "1"}),
]


def drain(peer, db, folder, shape, jobs, members=0):
    """The seconds, the commits, and the jobs' numbers in the order that they ran."""
    trial = Trial(peer.contender, db, folder, jobs, BENCH_MEMBERS=str(members), **peer.environment)
    trial.do(shape)
    return *trial.drain(), [value for value, _ in trial.runs()]


def plain_rate(peer, server):
    jobs = scaled(peer.contender.drain_jobs)
    with fresh_database("postgres", server) as (db, folder):
        return jobs / drain(peer, db, folder, "plain", jobs)[0]


def batches(name, peer, db, folder, count, members):
    """Jobs are numbered so that each batch's callback comes straight after its members."""
    seconds, _, order = drain(peer, db, folder, "batches", count * (members + 1), members)
    turn = {value: position for position, value in enumerate(order)}
    for callback in range(members, len(order), members + 1):
        assert all(turn[member] < turn[callback] for member in range(callback - members, callback)), (
            "a callback ran too early"
        )
    return beside_plain(name, "member", count * members / seconds, plain_rate(peer, db.server))


def one_batch(name, peer, db, folder):
    return batches(name, peer, db, folder, 1, scaled(peer.members))


def small_batches(name, peer, db, folder):
    return batches(name, peer, db, folder, scaled(peer.batches), SMALL_BATCH)


def chain(name, peer, db, folder):
    links = scaled(peer.links)
    seconds, used, order = drain(peer, db, folder, "chain", links)
    assert order == sorted(order), "a link ran too early"
    return beside_plain(name, "link", links / seconds, plain_rate(peer, db.server)) | {
        f"{name}, commits/link": used / links
    }


def measurements():
    for name, measure in {"one batch": one_batch, "batches of 10": small_batches, "chain": chain}.items():
        for peer in ALL:
            yield (
                name,
                "postgres",
                peer.contender.name,
                lambda db, folder, n=name, m=measure, p=peer: m(n, p, db, folder),
            )
