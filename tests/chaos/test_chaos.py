import pytest

from pysqlq.db import scripts
from tests.chaos.ledger import Evidence, Fault, Line, Row
from tests.chaos.run import Chaos


def test_a_short_run_keeps_every_promise(private_db, tmp_path):
    evidence = Chaos(private_db(), tmp_path, seed=3).run(jobs=3000, faults=8)
    assert evidence.problems() == {}
    assert len(evidence.committed) >= 3000 and evidence.ticks()


@pytest.mark.only("sqlite")
def test_the_checker_catches_broken_routines(private_db, tmp_path):
    db = private_db()
    for routine, right, wrong in (
        ("acquire", ">= NEW.limit_capacity", "> NEW.limit_capacity"),
        ("dispatch", "state = 'ready'", "state = 'finished'"),
        ("tick", "NEW.tick_at > cursor_at", "NEW.tick_at >= cursor_at"),
        ("list_schedules", "s.cursor_at,", "s.cursor_at - 1 AS cursor_at,"),
    ):
        text = scripts.definition(scripts.files("sqlite")[routine])
        assert right in text
        db.link.run_script(text.replace(right, wrong))
    problems = Chaos(db, tmp_path, seed=3).run(jobs=2000, faults=2).problems()
    assert {"over_limit", "lost", "doubled_ticks"} <= problems.keys()


def test_the_checker_catches_a_rolled_back_run_and_a_rerun_without_a_fault():
    lines = [Line(event, 1, 1, 5, "-", pid, pid) for pid in (10, 20) for event in ("start", "end")]
    rows = [Row(1, "plain", "[5]", "finished", 1, 0, None)]
    assert Evidence(lines, {5: 1}, rows, [Fault("kill worker", 15, {10})]).problems() == {}
    problems = Evidence(lines, {}, rows * 2, [Fault("kill worker", 15, {99})]).problems()
    assert problems.keys() == {"ran_after_rollback", "unexplained_reruns", "wrong_outcomes"}
