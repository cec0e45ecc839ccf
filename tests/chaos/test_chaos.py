import pytest

from tests.chaos.ledger import Evidence, Fault, Line, Row
from tests.chaos.run import Chaos
from tests.support.releases import MadeUpRelease


def test_a_short_run_keeps_every_promise(private_db, tmp_path):
    evidence = Chaos(private_db(), tmp_path, seed=3).run(jobs=3000, faults=8)
    assert evidence.problems() == {}
    assert len(evidence.committed) >= 3000 and evidence.ticks()
    assert {task for task, *_ in evidence.closed} == {"stoppable", "refused"}
    assert any(line.event == "joined" for line in evidence.lines)
    ran = {(row.task, row.state) for row in evidence.rows}
    assert {
        ("crasher", "failed"),
        ("expiring", "cancelled"),
        *((task, "finished") for task in ("ordered", "debounced", "fair", "expiring", "paying", "journey")),
        *((task, "finished") for task in ("blended", "redrawn", "stoppable", "report", "refused")),
        *((task, "finished") for task in ("awaited", "new_task", "newly_limited", "merge", "pysqlq.batch")),
    } <= ran


@pytest.mark.slow
@pytest.mark.only("sqlite")
def test_the_checker_catches_broken_routines(private_db, tmp_path):
    # A supervisor refuses routines that were edited in the database, so the faults come as a release.
    faulty = MadeUpRelease(tmp_path / "faulty", "sqlite")
    for routine, right, wrong in (
        ("job_gates", "WHEN 2 THEN limit_to ELSE", "WHEN 2 THEN 1 + limit_to ELSE"),
        ("dispatch", "state = 'ready'", "state = 'finished'"),
        ("tick_all", "FROM sqlq_schedules, sqlq_scratch", "FROM sqlq_schedules, sqlq_scratch, json_each('[1, 2]')"),
    ):
        text = faulty.file(routine).read_text()
        assert right in text
        faulty.file(routine).write_text(text.replace(right, wrong))
    chaos = Chaos(private_db(), tmp_path, seed=3)
    chaos.site.environment |= faulty.environment | {"APP_HOLD": "0.1"}  # So that jobs overlap on a busy machine too.
    chaos.site.run("migrate")

    def unseen_faults(evidence):
        problems = evidence.problems()
        # A job that has yet to run counts as lost too, so only one that passes for finished shows the fault.
        problems["lost"] = set(problems.get("lost", ())) & {row.id for row in evidence.rows if row.state == "finished"}
        return [name for name in ("over_limit", "lost", "doubled_ticks") if not problems.get(name)]

    # A job that waits for a lost one may never end, so the run stops once every fault has shown.
    assert unseen_faults(chaos.run(jobs=2000, faults=2, until=lambda evidence: not unseen_faults(evidence))) == []


def test_the_checker_catches_a_rolled_back_run_and_a_rerun_without_a_fault():
    lines = [Line(event, 1, 1, 5, "-", pid, pid) for pid in (10, 20) for event in ("start", "end")]
    rows = [Row(1, "plain", "[5]", "finished", 1, 0, None)]
    assert Evidence(lines, {5: 1}, rows, [Fault("kill worker", 15, {10})]).problems() == {}
    problems = Evidence(lines, {}, rows * 2, [Fault("kill worker", 15, {99})]).problems()
    assert problems.keys() == {"ran_after_rollback", "unexplained_reruns", "wrong_outcomes"}


def test_the_checker_catches_successes_that_ran_again_after_a_workers_death():
    jobs = range(1, 9)
    lines = [Line(event, job, 1, job, "-", pid, pid) for job in jobs for pid in (10, 20) for event in ("start", "end")]
    rows = [Row(job, "plain", f"[{job}]", "finished", 1, 0, None) for job in jobs]
    for fault, problems in (("kill worker", {"rerun_successes"}), ("kill supervisor", set())):
        assert Evidence(lines, {job: job for job in jobs}, rows, [Fault(fault, 15, {10})]).problems().keys() == problems


def test_the_checker_catches_an_early_start_wrong_inputs_and_a_miscounted_batch():
    rows = [Row(job, "plain", f"[{job}]", "finished", 1, 0, None) for job in (1, 2)]

    def problems(starts_at, inputs, total):
        lines = [Line("start", 1, 1, 1, "-", 10, 1), Line("end", 1, 1, 1, "-", 10, 3)]
        lines += [
            Line(event, 2, 1, 2, key, 10, starts_at)
            for event, key in (("start", "-"), ("inputs", inputs), ("end", "-"))
        ]
        return (
            Evidence(lines, {1: 1, 2: 2}, rows, [], {2: [1]}, {9: ("finished", total, 1)}, {9: [1]}).problems().keys()
        )

    assert not problems(4, "of-1", 1)
    assert problems(2, "of-None", 2) == {"started_early", "wrong_inputs", "miscounted_batches"}


def test_the_checker_catches_a_job_out_of_order_a_stale_debounce_and_a_start_after_expiry():
    def problems(tasks, runs, committed):
        rows = [
            Row(job, task, f"[{job}]" if task != "ordered" else f"[{job},0]", "finished", 1, 0, None)
            for job, task in tasks
        ]
        lines = [Line(event, job, 1, job, "k", 10, at) for at, (event, job) in enumerate(runs)]
        return Evidence(lines, committed, rows, []).problems().keys()

    pair, both = [(1, "ordered"), (2, "ordered")], {1: 1, 2: 2}
    assert not problems(pair, [("turn", 1), ("end", 1), ("turn", 2), ("end", 2)], both)
    assert problems(pair, [("turn", 2), ("end", 2), ("turn", 1), ("end", 1)], both) == {"out_of_order"}
    assert problems(pair, [("turn", 1), ("turn", 2), ("end", 1), ("end", 2)], both) == {"out_of_order"}
    assert problems([(1, "debounced")], [("end", 1)], {1: 1, 2: 1}) == {"stale_debounces"}
    assert problems([(2, "expiring")], [("end", 2)], {2: 2}) == {"started_after_expiry"}


def test_the_checker_catches_older_arguments_after_newer():
    def problems(*tokens):
        lines = [Line("draw", token, 1, token, "d", 10, at) for at, token in enumerate(tokens)]
        return Evidence(lines, {1: 1, 2: 2}, [], []).problems().keys() - {"lost"}

    assert (problems(1, 1, 2), problems(1, 2, 1)) == (set(), {"older_after_newer"})


def test_the_checker_catches_a_write_that_is_not_there_once_a_repeated_step_and_a_wrong_payload():
    rows = [Row(1, "paying", "[1]", "finished", 1, 0, None)]
    problems = [Evidence([], {1: 1}, rows, [], payments=written).problems().keys() for written in ([1], [1, 1], [])]
    assert problems == [set(), {"not_written_once"}, {"not_written_once", "lost"}]

    def in_second_run(*events):
        events = [("run", "-"), ("step", "a"), ("stored", "a:1"), ("run", "-"), *events, ("end", "-")]
        lines = [Line(event, 1, 1, 1, key, 10, at) for at, (event, key) in enumerate(events)]
        return Evidence(lines, {1: 1}, [rows[0]._replace(task="journey")], []).problems().keys()

    assert not in_second_run(("stored", "a:1"), ("payload", "1"))
    assert in_second_run(("step", "a")) == in_second_run(("stored", "a:2")) == {"repeated_steps"}
    assert in_second_run(("payload", "-1")) == {"wrong_payloads"}


def test_the_checker_catches_a_join_that_is_early_or_has_the_wrong_result():
    def problems(at, result):
        lines = [Line("end", 2, 1, 1, "-", 10, 5), Line("joined", 1, 1, 1, f"2:{result}", 10, at)]
        return Evidence(lines, {1: 1}, [], []).problems().keys() - {"lost"}

    assert (problems(6, 1), problems(4, 1), problems(6, None)) == (set(), {"wrong_joins"}, {"wrong_joins"})


def test_the_checker_catches_a_claim_at_a_closed_gate_and_an_override_that_is_exceeded():
    def problems(*claims):
        return Evidence([], {}, [], [], closed=[("refused", 10, 20)], claims=claims).problems()

    assert problems(("refused", 1, 9), ("refused", 2, 21), ("stoppable", 3, 15)) == {}
    assert problems(("refused", 4, 15)) == {"claimed_while_closed": [4]}
    runs = [("start", 1), ("start", 2), ("end", 1), ("end", 2)]
    for key, is_over in (("hot", False), ("narrow", True)):
        lines = [Line(event, job, 1, job, key, 10, at) for at, (event, job) in enumerate(runs)]
        assert ("over_limit" in Evidence(lines, {1: 1, 2: 2}, [], []).problems()) == is_over
