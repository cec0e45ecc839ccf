"""The one filter behind finding, counting and changing jobs."""

import json
from contextlib import closing

import pytest

from pysqlq.errors import Refused
from pysqlq.values.records import MAX_ID
from tests.support.database import START


def pages(db, selection, *, newest_first=False, size=100):
    next_id = MAX_ID if newest_first else 0
    while next_id is not None:
        ends = (0, next_id) if newest_first else (next_id, MAX_ID)
        jobs, next_id = db.store.find_jobs(selection, *ends, newest_first=newest_first, page_size=size)
        yield [job.id for job in jobs]


def found(db, **selection):
    (ids,) = pages(db, selection)
    assert db.store.count_matching(None, selection, 0, MAX_ID) == (ids, None)
    return ids


def fail(db, *errors):
    ids = [db.enqueue() for _ in errors]
    worker = db.worker()
    worker.claim()
    worker.work(
        [{"id": job_id, "outcome": "failed", "error": error} for job_id, error in zip(ids, errors, strict=True)]
    )
    return ids


def test_errors_are_matched_by_their_first_line_and_each_group_by_its_class(db):
    down, refused, declined, wild, silent = fail(
        db,
        "ConnectionError: down\n\nraise CardDeclined()",
        "ConnectionErrorToo: refused",
        "CardDeclined: after a ConnectionError",
        "100%_é's \\ end",
        None,
    )
    assert found(db, error="ConnectionError") == [down, refused, declined]
    assert found(db, error="CardDeclined") == [declined]
    assert found(db, error="carddeclined") == found(db, error="C%d") == []
    assert found(db, error="%_é's \\") == [wild]
    groups = {group.last_id: found(db, error_class=group.error_class or "") for group in db.store.list_failures(99)}
    assert groups == {each: [each] for each in (down, refused, declined, wild, silent)}
    assert db.store.change_matching("retry", {"error_class": "ConnectionError"}, 0, MAX_ID) == (1, None)
    assert found(db, state="ready") == [down]


def test_groups_part_and_join_jobs_as_their_filter_does(db):
    ids = fail(db, None, "", ": no class", "Oops : a", "Oops: b")
    groups = [(group.jobs, found(db, error_class=group.error_class or "")) for group in db.store.list_failures(99)]
    assert groups == [(3, ids[:3]), (1, ids[4:]), (1, ids[3:4])]


def test_an_argument_is_found_however_it_was_passed(db):
    db.declare(positions={"shop": 0, "user": 1})
    with_it = [
        db.enqueue(args=args)
        for args in (
            ["a", 42],
            {"user": 42, "shop": "a"},
            {"$args": ["a", 42], "$kwargs": {"x": 1}},
            {"$args": ["a"], "$kwargs": {"user": 42}},
            ["a", {"$type": "User", "value": 42}],
        )
    ]
    as_text = db.enqueue(args=["b", "42"])
    for args in ([42, 1], ["a", 420], {"other": 42}, ["a", [42]], ["a", {"value": 42}], {"shop": {"user": 42}}, None):
        db.enqueue(args=args)
    unpublished = db.enqueue('a "new" task', [42])
    assert found(db, args={"user": 42}) == with_it
    assert found(db, args={"user": "42"}) == [*with_it, as_text]
    assert found(db, args={"user": "42", "shop": "b"}) == [as_text]
    assert found(db, args={"user": "[42]"}) == []
    assert found(db, args={"user": 42}, positions={'a "new" task': {"user": 0}}) == [*with_it, unpublished]


@pytest.mark.parametrize("value", ['it\'s "so" \\ é/😀', "", True, None, -1.5, 2**62, "x'; DROP TABLE sqlq_slots; --"])
def test_any_single_value_can_be_looked_for(db, value):
    escaped, raw = (
        db.enqueue(args={"a": value}),
        db.store.enqueue("task", json.dumps({"a": value}, ensure_ascii=False), None),
    )
    db.enqueue(args={"a": "other \0", "b": value})
    assert found(db, args={"a": value}) == [escaped, raw]


def test_text_is_found_in_the_task_the_arguments_and_the_error(db):
    (failed,) = fail(db, "SMTPError: no MAIL today\n\nhidden")
    named, given = db.enqueue("send_mail"), db.enqueue(args=[{"to": 'Ann "A" <ann@MAIL.example>'}])
    db.enqueue(args=["other"], queue="mail")
    assert found(db, text="Mail") == [failed, named, given]
    assert found(db, text='ann "a"') == found(db, text='"to"') == [given]
    assert found(db, text="hidden") == found(db, text="%") == []
    accented = db.store.enqueue("task", '["Zoë École 😀"]', None)
    assert found(db, text="zoë ÉCOLE") == [accented]
    has_icu = db.dialect == "sqlite" and db.query("SELECT sqlite_compileoption_used('ENABLE_ICU')") == [(1,)]
    assert found(db, text="ZOË") == found(db, text="école") == [accented] * has_icu
    assert found(db, text="П") == []


def test_times_are_those_of_the_ending_or_the_last_start_or_the_enqueue(db):
    db.set_clock()
    early, ends_late = db.enqueue(wait=9999), db.enqueue()
    db.advance(100)
    middle = db.enqueue(wait=9999)
    db.advance(100)
    db.worker().drain()
    assert found(db, since=START + 100) == [ends_late, middle]
    assert found(db, until=START + 100) == [early, middle]
    assert found(db, since=START + 0.5, until=START + 199.5) == [middle]
    assert db.store.count_matching("cancel", {}, 0, MAX_ID) == ([early, middle], None)
    db.store.run_now([early])
    worker = db.worker()
    worker.record(*worker.claim(), "errored", error="Oops")
    assert found(db, since=START + 200, state="scheduled") == [early]
    assert found(db, ids=[middle, early, early, 99999], until=START + 100) == [middle]
    assert found(db, ids=[]) == []


def test_members_and_waiters(db):
    db.declare("rated", rate_to=1, rate_per=60, rate_key="api")
    with db.link.atomic():
        batch = db.batch()
        members = db.enqueue_many(3, "rated", batch=batch)
    db.enqueue()
    db.worker().claim()
    assert found(db, batch=batch) == members
    assert found(db, waits_on="rate:api") == members[1:]
    assert [(gate.capacity, gate.per) for gate in db.store.survey_gates()] == [(1, 60)]


def test_a_row_says_what_a_list_shows(db):
    db.set_clock()
    failed, running = db.enqueue(args=["é" * 600]), db.enqueue()
    worker = db.worker()
    worker.claim()
    worker.record(failed, "failed", error="Oops: first\n\nthe rest", run_time=0.25)
    db.store.cancel([running])
    db.advance(301)
    one, other = db.store.find_jobs({}, 0, MAX_ID, newest_first=False, page_size=9)[0]
    assert (len(one.args_text), one.error, one.run_time, one.finished_at.timestamp()) == (
        500,
        "Oops: first",
        0.25,
        START,
    )
    assert (one.is_stopping, one.is_orphaned, other.is_stopping, other.is_orphaned) == (False, False, True, True)
    assert other.process_id == db.job(running).process_id == worker.id


def test_each_call_reads_a_bounded_part_and_paging_misses_nothing(db):
    wanted = db.enqueue_many(3, "wanted")
    db.enqueue_many(10_001)
    wanted += db.enqueue_many(4, "wanted")
    db.store.cancel(wanted[1:5])
    for selection in ({"task": "wanted"}, {"text": "WANT"}):
        assert list(pages(db, selection)) == [wanted[:3], wanted[3:]]
        assert list(pages(db, selection, newest_first=True)) == [wanted[:2:-1], wanted[2::-1]]
    assert [each for page in pages(db, {"task": "wanted"}, size=2, newest_first=True) for each in page] == wanted[::-1]
    # A state that few jobs have is found at once, whatever lies between them.
    assert list(pages(db, {"state": "cancelled"}, newest_first=True)) == [wanted[4:0:-1]]
    assert db.store.count_matching("retry", {}, 0, MAX_ID) == (wanted[1:5], None)


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        ({"colour": "red"}, 'unknown filter "colour"'),
        ({"error": 1}, '"error" must be text'),
        ({"since": "1 OR 1"}, '"since" must be a number'),
        ({"batch": True}, '"batch" must be a number'),
        ({"ids": [1, "2) OR (1"]}, "array of ids"),
        ({"ids": [[1]]}, "array of ids"),
        ({"args": [1]}, '"args" must be an object'),
        ({"args": {"a": [1]}}, "single values"),
        ({"args": {'a"': 1}}, "plain names"),
        ({"args": {f"a{n}": 1 for n in range(21)}}, "up to 20"),
    ],
)
def test_a_bad_filter_is_refused_by_name(db, selection, cause):
    for call in (lambda: found(db, **selection), lambda: db.store.change_matching("discard", selection, 0, MAX_ID)):
        with pytest.raises(Refused, match=cause):
            call()


def test_a_search_does_not_wait_for_a_writer(db):
    job_id = db.enqueue()
    with closing(db.application_connection()) as connection:
        db.store_on(connection).cancel([job_id])
        assert found(db, state="ready") == [job_id]
