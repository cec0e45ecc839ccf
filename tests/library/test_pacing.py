"""How much a worker claims and how long it waits, on a clock that only the test moves."""

import random

import pytest

from pysqlq import Snooze
from pysqlq.config import WorkerSettings
from pysqlq.runtime.worker.lane import Lane
from pysqlq.runtime.worker.pacing import Paced, Pacing
from pysqlq.values.records import Claim


class Worker:
    """Tells its pacing what a real worker would. It has four threads, and perhaps a loop for ten async jobs."""

    def __init__(self, *, has_loop=False, alive_threshold=60, **settings):
        self.now = 1000.0
        self.threads, self.loop = Paced(4), Paced(10)
        duty = WorkerSettings(threads=4, async_jobs=10, **settings)
        self.pacing = Pacing(duty, alive_threshold, lambda: self.now, lambda seconds, _least_share: seconds)
        self.pacing.add(self.threads)
        if has_loop:
            self.pacing.add(self.loop)

    def room(self, lane=None, *, may_claim=True, set_aside=0, blocked=None):
        lane = lane or self.threads
        self.pacing.measure_room(may_claim=may_claim, set_aside=set_aside, blocked=blocked)
        return lane.idle, lane.ahead

    def claim(self, given=None, lane=None, *, seconds=0.0, args="[]", has_failed=False):
        """Unless told otherwise, the database gives all that is asked for."""
        lane = lane or self.threads
        asked = sum(self.room(lane))
        claims = [Claim(1, "task", "default", args, None, 1, 0, False, False, 1, None)] * (
            asked if given is None else given
        )
        self.pacing.called(lane, 0, claims, seconds, has_failed=has_failed)
        return len(claims)

    def finish(self, jobs, each, lane=None):
        self.pacing.ran(lane or self.threads, [each] * jobs)
        self.pacing.took_outcomes(jobs)

    def drain(self, each, calls=12, **call):
        """Gives the size of each call."""
        sizes = []
        for _ in range(calls):
            sizes.append(self.claim(**call))
            self.finish(sizes[-1], each)
        return sizes


def test_a_new_worker_claims_at_once_and_only_for_its_idle_threads():
    worker = Worker()
    assert worker.room() == (4, 0)
    assert worker.pacing.next_in_turn() is worker.threads


def test_slow_jobs_are_not_read_ahead():
    assert set(Worker().drain(each=1.0)) == {4}


@pytest.mark.parametrize(("call_seconds", "ahead"), [(0, 26), (0.01, 39), (5, 66)])
def test_the_read_ahead_covers_20_ms_and_a_call_of_up_to_30(call_seconds, ahead):
    worker = Worker()
    worker.drain(each=0.003, calls=20, seconds=call_seconds)
    assert worker.room() == (4, ahead)


def test_calls_for_quick_jobs_grow_by_degrees_up_to_500_ahead():
    assert Worker().drain(each=1e-6, calls=8) == [4, 16, 40, 88, 184, 376, 504, 504]


def test_the_ceiling_falls_by_degrees_after_short_calls_and_not_after_empty_ones():
    worker = Worker()
    worker.drain(each=1e-6, calls=4)
    assert worker.room() == (4, 180)
    worker.claim(0)
    assert worker.room() == (4, 180)
    worker.drain(each=1e-6, calls=1, given=1)
    assert worker.room() == (4, 135)


def test_large_arguments_make_calls_smaller():
    assert max(Worker().drain(each=1e-6, args="x" * 100_000)) == 4 + 40


def test_a_fixed_read_ahead_counts_the_claims_that_already_wait():
    worker = Worker(read_ahead=7)
    assert worker.claim() == 11
    worker.finish(2, each=60)
    assert worker.room() == (0, 2)


@pytest.mark.parametrize("read_ahead", [None, 7])
def test_a_stalled_lane_reads_nothing_ahead_until_a_job_ends(read_ahead):
    worker = Worker(read_ahead=read_ahead)
    worker.drain(each=0.001)
    worker.pacing.handed_back(worker.threads, worker.claim() - 4, is_stalled=True)
    assert worker.room() == (0, 0)
    worker.finish(1, each=0.001)
    assert worker.room() == (1, read_ahead or 80)


def test_outcomes_that_are_unsent_or_set_aside_count_among_the_1000_claims():
    worker = Worker(read_ahead=900)
    worker.pacing.ran(worker.threads, [0.001] * worker.claim())
    assert worker.room() == (4, 92)
    assert worker.room(set_aside=94) == (2, 0)
    assert worker.room(set_aside=99) == (0, 0)


def test_claims_that_were_handed_back_do_not_count_towards_max_jobs():
    worker = Worker(max_jobs=10)
    assert worker.drain(each=1e-6, calls=1) == [4]
    assert worker.claim() == 6
    assert worker.room() == (0, 0)
    worker.pacing.handed_back(worker.threads, 3, is_stalled=False)
    assert worker.room() == (1, 2)


def test_a_blocked_loop_has_no_room_and_a_worker_that_may_not_claim_has_none_at_all():
    worker = Worker(has_loop=True)
    worker.room(blocked=worker.loop)
    assert worker.pacing.idle_lanes() == [worker.threads]
    worker.room(may_claim=False)
    assert (worker.pacing.idle_lanes(), worker.pacing.next_in_turn(), worker.pacing.likeliest()) == ([], None, None)


@pytest.mark.parametrize("seed", range(5))
def test_the_counts_add_up_whatever_happens(seed):
    chance, worker = random.Random(seed), Worker(has_loop=True, read_ahead=600)
    pacing, unsent = worker.pacing, 0
    for _ in range(500):
        lane, event = chance.choice(pacing.lanes), chance.choice(["claim", "claim", "end", "hand back", "report"])
        count = chance.randint(0, lane.held)
        if event == "claim":
            worker.claim(lane=lane)
        elif event == "end":
            pacing.ran(lane, [0.001] * count)
            unsent += count
        elif event == "hand back":
            pacing.handed_back(lane, count, is_stalled=chance.random() < 0.5)
        else:
            pacing.took_outcomes(unsent)
            unsent = 0
        assert pacing.kept - pacing.reported == worker.threads.held + worker.loop.held + unsent <= 1000


@pytest.mark.parametrize(("given", "has_failed", "goes_on"), [(4, False, True), (3, False, False), (0, True, True)])
def test_a_lane_claims_again_without_a_look_unless_a_call_came_back_short(given, has_failed, goes_on):
    worker = Worker(read_ahead=0)
    worker.finish(worker.claim(given, has_failed=has_failed), each=1)
    worker.room()
    assert (worker.pacing.next_in_turn() is worker.threads) == goes_on


def test_lanes_with_backlogs_take_turns():
    worker, served = Worker(has_loop=True), []
    worker.pacing.looked([worker.loop], 0, has_found=True)
    for _ in range(4):
        worker.room()
        served.append(worker.pacing.next_in_turn())
        worker.finish(worker.claim(lane=served[-1]), 1, served[-1])
    assert served == [worker.loop, worker.threads] * 2


def test_a_lane_behind_a_backlog_rests_20_times_its_quicker_look():
    worker = Worker(has_loop=True)
    pacing = worker.pacing
    worker.claim()
    worker.room()
    for seconds in (0.005, 3):
        pacing.looked([worker.loop], seconds, has_found=False)
    assert pacing.likeliest() is None
    assert pacing.rest_before_look(worker.loop) == pytest.approx(0.1)
    assert pacing.rest_before_look(worker.threads) == 0
    worker.now += 0.09
    assert pacing.due_for_look(beside=worker.threads) == []
    worker.now += 0.02
    assert pacing.due_for_look(beside=worker.threads) == [worker.loop]
    assert pacing.rest_before_look(worker.loop) == 0


def test_the_promise_allows_for_slow_calls_and_for_waiting_in_line():
    worker = Worker()
    assert worker.pacing.promise(worker.threads) == 0.03
    worker.claim(0, seconds=0.1)
    assert worker.pacing.promise(worker.threads) == 0.23
    worker.drain(each=1e-6, calls=1)
    worker.room()
    assert worker.pacing.promise(worker.threads) == 0.03 + 0.1 + 0.07


def test_a_missed_promise_triples_up_to_half_the_alive_threshold_and_then_fades():
    worker = Worker(alive_threshold=1)
    pacing, lane, promises = worker.pacing, worker.threads, []
    for _ in range(4):
        pacing.missed_promise(lane)
        promises.append((pacing.promise(lane), pacing.can_promise_more(lane)))
    assert promises == [(0.09, True), (0.27, True), (0.5, False), (0.5, False)]
    worker.now += 4
    assert pacing.promise(lane) == 0.25
    worker.now += 60
    assert pacing.promise(lane) == 0.03


def test_claims_are_overdue_after_100_ms_unless_a_live_loop_can_run_them_all():
    worker = Worker(has_loop=True, read_ahead=1)
    worker.claim(10, worker.loop)
    assert not worker.pacing.is_overdue(worker.loop, 0.09, is_live_loop=False)
    assert worker.pacing.is_overdue(worker.loop, 0.11, is_live_loop=False)
    assert not worker.pacing.is_overdue(worker.loop, 0.11, is_live_loop=True)
    worker.claim(1, worker.loop)
    assert worker.pacing.is_overdue(worker.loop, 0.11, is_live_loop=True)


@pytest.mark.parametrize(
    ("each", "given", "gathering"),
    [(0.0001, 3, (0.001, 3)), (0.001, 3, None), (0.001, 34, None), (0.001, 64, (0.008, 21))],
)
def test_outcomes_gather_only_if_the_jobs_are_nearly_done_or_the_threads_are_stocked(each, given, gathering):
    worker = Worker()
    worker.drain(each)
    worker.claim(given)
    assert worker.pacing.gathering(worker.threads) == gathering


def test_empty_claims_back_off_up_to_the_interval_until_there_is_work():
    worker = Worker()
    pauses = [worker.pacing.pause_after_empty_claim(0.005, 0.5) for _ in range(4)]
    assert pauses == pytest.approx([0.02, 0.0405, 0.0815, 0.095])
    worker.claim()
    assert worker.pacing.pause_after_empty_claim(0.001, 0.5) == pytest.approx(0.004)


@pytest.mark.parametrize(("seconds", "pause"), [(0.04, 0.06), (0.09, 0.05), (3, 0.05)])
def test_a_slow_empty_claim_counts_for_up_to_half_the_interval(seconds, pause):
    assert Worker().pacing.pause_after_empty_claim(seconds, 0.5) == pytest.approx(pause)


def test_false_hints_back_off_up_to_20_ms_until_a_sleep_runs_out():
    pacing = Worker().pacing
    pacing.woke(by_hint=True)
    pauses = [pacing.pause_after_empty_look(0.1) for _ in range(7)]
    assert pauses == pytest.approx([0, 0.0005, 0.0015, 0.0035, 0.0075, 0.0155, 0.02])
    pacing.woke(by_hint=False)
    assert pacing.pause_after_empty_look(0.1) is None
    pacing.woke(by_hint=True)
    assert pacing.pause_after_empty_look(0.1) == 0


@pytest.mark.parametrize(("quiet_for", "interval"), [(0, 0.01), (0.4, 0.05), (60, 0.1)])
def test_only_without_hints_do_looks_come_sooner_after_a_claim(quiet_for, interval):
    worker = Worker()
    worker.claim()
    worker.now += quiet_for
    assert worker.pacing.interval(gives_hints=False, hears_every_change=False) == pytest.approx(interval)
    assert worker.pacing.interval(gives_hints=True, hears_every_change=False) == 0.1
    assert worker.pacing.interval(gives_hints=True, hears_every_change=True) == 0.5


@pytest.mark.parametrize(("error", "recalled"), [(Snooze(30, pause_key=True), 3), (Snooze(30), 0), (ValueError(), 0)])
def test_what_was_read_ahead_is_recalled_as_soon_as_a_job_pauses_its_key(error, recalled):
    lane = Lane(1, {}, Worker().pacing, lambda: None)
    lane.give([Claim(1, "task", "default", "[]", None, 1, 0, False, False, 1, None)] * 3, start_by=0)
    lane.note_error(error)
    assert (len(lane.recalled), lane.count_unstarted()) == (recalled, 3 - recalled)
