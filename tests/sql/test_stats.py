"""Run times, and each task's figures."""

import pytest

from pysqlq.values.stats import quantile, summarize
from tests.support.database import START


def figures(db, span=3600):
    return {each.task: (each.finished, each.retried, each.failed) for each in summarize(db.store.list_task_stats(span))}


def test_a_run_time_is_the_workers_or_else_counted_from_the_claim(db):
    db.set_clock()
    with db.link.atomic():
        ids = db.enqueue_many(6) + db.enqueue_many(2, batch=db.batch())
    worker = db.worker()
    worker.claim()
    db.advance(3)
    worker.record(ids[0], run_time=0.25)
    worker.work([{"id": ids[1], "outcome": "finished"}, {"id": ids[6], "outcome": "finished", "run_time": 2e-6}])
    worker.work([{"id": each, "outcome": "finished", "run_time": 1.5, "result": "1"} for each in (ids[2], ids[7])])
    worker.record(ids[3], "errored", error="Oops", run_time=0.5)
    worker.record(ids[4], "failed", error="Oops")
    worker.record(ids[5], "released")
    stored = dict(db.query("SELECT id, run_time FROM sqlq_jobs"))
    assert [stored[each] for each in ids] == [0.25, 3, 1.5, 0.5, 3, None, 2e-6, 1.5]
    assert [db.job(each).run_time for each in ids] == [stored[each] for each in ids]


def test_an_attempt_that_sleeps_adds_up_its_runs_and_the_next_starts_afresh(db):
    db.set_clock()
    job_id, worker = db.enqueue(), db.worker()
    for attempt, ending in enumerate(("errored", "finished")):
        for name in (f"a{attempt}", f"b{attempt}"):
            worker.claim()
            worker.save(job_id, "sleep", name, wait=20)
            worker.record(job_id, "waiting", name=name, run_time=1)
            db.advance(20)
            db.store.dispatch(9)
        worker.claim()
        worker.record(job_id, ending, run_time=0.5, wait=0)
        assert db.job(job_id).run_time == 2.5
    (stats,) = summarize(db.store.list_task_stats(None))
    assert (stats.finished, stats.retried, stats.run_time_p95, stats.wait_p95) == (1, 1, 2.5, 0)


@pytest.mark.parametrize("keeps_history", [True, False])
def test_figures_are_the_same_before_and_after_folding_and_outlast_their_jobs(db, keeps_history):
    db.store.publish({"settings": {"preserve_finished_jobs": keeps_history}})
    db.set_clock()
    quick, slow = db.enqueue_many(100, "quick"), db.enqueue_many(4, "slow")
    db.advance(24)
    worker = db.worker()
    worker.claim(200)
    outcomes = [{"id": each, "outcome": "finished", "run_time": 0.01 * n} for n, each in enumerate(quick, 1)]
    names = ("errored", "failed", "failed", "discarded")
    outcomes += [{"id": each, "outcome": name, "run_time": 75} for each, name in zip(slow, names, strict=True)]
    worker.work(outcomes)
    worker.work(outcomes)
    before = summarize(db.store.list_task_stats(3600))
    assert figures(db) == {"quick": (100, 0, 0), "slow": (0, 1, 2)}
    assert 0.5 <= before[0].run_time_median < 0.6 and 0.9 <= before[0].run_time_p95 < 1  # The first digit is exact.
    assert (before[1].run_time_median, before[1].wait_median, before[0].wait_p95) == (75, 24, 24)

    assert db.store.fold_tallies(2) == 0
    db.advance(10)
    assert db.store.fold_tallies(2) == 2
    assert summarize(db.store.list_task_stats(3600)) == before
    db.store.dispatch(1)
    db.store.clear_finished(0, 999)
    db.store.deregister(worker.id)
    assert db.query("SELECT 1 FROM sqlq_tallies") == []
    assert summarize(db.store.list_task_stats(3600)) == summarize(db.store.list_task_stats(None)) == before
    assert db.store.list_task_history(3600, "slow") == [("slow", START, 0, 1, 2, 225, 75, 24)]


def test_a_span_leaves_out_older_attempts_and_old_periods_are_forgotten(db):
    db.set_clock()
    for task, then in (("old", 40 * 86400), ("last week", 6 * 86400), ("today", 5 * 3600), ("now", 60)):
        db.enqueue(task)
        db.worker().drain()
        db.advance(then)
        db.store.dispatch(1)
    spans = (3600, 86400, 30 * 86400, None)
    assert [sorted(figures(db, span)) for span in spans] == [
        ["now"],
        ["now", "today"],
        ["last week", "now", "today"],
        ["last week", "now", "old", "today"],
    ]
    assert db.query("SELECT count(*) FROM sqlq_task_stats") == [(2 * (1 + 2 + 3 + 4),)]


def test_a_quantile_is_not_dragged_by_one_slow_job_in_its_bucket(db):
    ids, worker = db.enqueue_many(50), db.worker()
    worker.claim()
    worker.record(ids[0], run_time=0.199)
    worker.work([{"id": each, "outcome": "finished", "run_time": 0.101} for each in ids[1:]])
    runs = [bucket for bucket in db.store.list_task_stats(60) if bucket.measure == "finished"]
    assert quantile(runs, 0.5) == pytest.approx(0.101, abs=0.002)


def test_an_earlier_attempts_long_error_keeps_its_start_and_its_end(db):
    job_id, worker = db.enqueue(), db.worker()
    worker.claim()
    worker.record(job_id, "errored", error=f"KeyError: é\n\n{'é' * 9000}\nthe line that raised")
    (listed,) = db.job(job_id).errors
    assert listed.error.startswith("KeyError: é\n") and listed.error.endswith("the line that raised")
    assert len(listed.error) == 4000
