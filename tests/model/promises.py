"""The promises that a race must keep. Each check holds for every interleaving, so none can fail by bad luck."""

import itertools
import json
from collections import Counter, defaultdict

from tests.model.closing import ENDED, awaited_signals, list_rows
from tests.model.programs import LIMITS
from tests.model.reference.outcomes import UNSTARTED
from tests.model.reference.state import BATCH


class Promises:
    def __init__(self, db, history):
        self.db, self.history = db, history
        self.rows = {row.id: row for row in list_rows(db.store)}
        self.committed = [each for each in history.enqueues if each.transaction.has_committed]
        self.by_id = {each.id: each for each in self.committed}
        self.by_args = {each.args: each for each in self.committed if each.args != "[]"}
        self.runs = defaultdict(list)
        for run in sorted(history.runs, key=lambda run: run.started_at):
            self.runs[run.id].append(run)

    def check_at_rest(self):
        """These hold whenever no call is under way and no note is left."""
        assert self.db.store.list_damage() == {}
        self.no_rolled_back_job_exists()
        self.batches_add_up()
        self.signals_have_arrived()
        self.joins_have_been_told()

    def check_at_the_end(self):
        self.check_at_rest()
        self.no_job_is_lost()
        self.duplicates_are_covered()
        self.debounced_jobs_get_the_last_arguments()
        self.each_success_is_final_and_counted()
        self.nothing_overlaps()
        self.rates_hold()
        self.stops_and_throttles_hold()
        self.orders_hold()
        self.dependents_wait()
        self.expired_jobs_never_start()
        self.steps_keep_their_values()
        self.joins_wait()
        self.workflows_keep_to_their_workers()

    def enqueue_of(self, run):
        """The one whose arguments and options it had."""
        return self.by_args.get(run.args) or self.by_id[run.id]

    def ids_of(self, enqueue):
        """The ids that may have come to stand for its job."""
        line = enqueue.debounce_line
        return {each.id for each in self.committed if line and each.debounce_line == line} | {enqueue.id}

    def was_named(self, enqueue, *actions):
        """Whether an operator did one of these to the job, or to a batch that it is in."""
        batch = self.by_id.get(enqueue.options.get("batch"))
        is_named = any(self.ids_of(enqueue) & self.history.named[action] for action in actions)
        return is_named or bool(batch and self.was_named(batch, *actions))

    def successes(self, job_id):
        """The times from which the database may have known that the job had succeeded."""
        completions = [each.transaction for each in self.history.completions if each.job_id == job_id]
        sent = [run.stopped_at for run in self.runs[job_id] if run.outcome.get("outcome") == "finished"]
        return sent + [each.committing_at for each in completions if each.has_committed]

    def needs_no_run(self, enqueue):
        return enqueue.task == BATCH or "after" in enqueue.options

    def may_have_been_in_a_circle(self, enqueue):
        if job := self.db.store.get_job(enqueue.id):
            return (job.error or "").startswith("Circle of waits")
        return any(save.entry["kind"] == "join" for save in self.history.saves)

    def drops_failed(self):
        return "failed" in self.history.cleared or any(each["destroy_failed_jobs"] for each in self.history.settings)

    def may_be_cancelled(self, enqueue):
        ids = self.ids_of(enqueue)
        options = {name for each in self.committed if each.id in ids for name in each.options}
        return self.was_named(enqueue, "cancel") or bool(options & {"after", "expires_in"})

    def no_rolled_back_job_exists(self):
        for each in (*self.history.runs, *self.rows.values()):
            assert each.id in self.by_id and each.args in (*self.by_args, "[]"), f"{each} was never committed"

    def no_job_is_lost(self):
        settings = self.history.settings
        drops_finished = "finished" in self.history.cleared or not all(
            each["preserve_finished_jobs"] for each in settings
        )
        for enqueue in self.committed:
            ids, job = self.ids_of(enqueue), self.rows.get(enqueue.id)
            if enqueue.debounce_line:
                job = self.db.store.get_job(enqueue.id)
            runs = [run for job_id in ids for run in self.runs[job_id]]
            may_end = {
                "finished": self.needs_no_run(enqueue) or any(map(self.successes, ids)),
                "failed": self.needs_no_run(enqueue) or bool(runs) or self.may_have_been_in_a_circle(enqueue),
                "cancelled": self.may_be_cancelled(enqueue),
            }
            may_be_gone = (
                ids & self.history.named["discard"]
                or any(run.outcome.get("outcome") == "discarded" for run in runs)
                or (drops_finished and may_end["finished"])
                or (self.drops_failed() and may_end["failed"])
                or ("cancelled" in self.history.cleared and may_end["cancelled"])
            )
            assert may_end[job.state] if job else may_be_gone, f"nothing explains why {enqueue} is {job}"

    def duplicates_are_covered(self):
        """A job that absorbs a duplicate runs after the duplicate's commit, if it succeeds at all."""
        for enqueue in self.committed:
            if "unique_key" in enqueue.options and self.successes(enqueue.id):
                assert self.runs[enqueue.id][-1].started_at > enqueue.transaction.committing_at, enqueue

    def debounced_jobs_get_the_last_arguments(self):
        seen = {each.args for each in (*self.history.runs, *self.rows.values())}
        for line in {each.debounce_line for each in self.committed} - {None}:
            *others, last = sorted((each for each in self.committed if each.debounce_line == line), key=_returned_at)
            may_be_cleared = "cancelled" in self.history.cleared and self.may_be_cancelled(last)
            may_be_destroyed = self.drops_failed() and self.may_have_been_in_a_circle(last)  # It then never ran.
            may_be_gone = may_be_cleared or may_be_destroyed or self.was_named(last, "discard")
            if all(_comes_before(other, last) for other in others) and not may_be_gone:
                assert last.args in seen, f"{last} was merged away"

    def each_success_is_final_and_counted(self):
        certain = 0
        for job_id, runs in self.runs.items():
            # A lost worker may hear of its claim long after that was taken back.
            runs = [run for run in runs if run.started_at < run.process.lost_at or run.outcome]
            completions = [each.transaction for each in self.history.completions if each.job_id == job_id]
            commits = [each.committed_at for each in completions if each.has_committed]
            assert len(commits) <= 1, f"job {job_id} was completed twice"
            # A success is in doubt if it relied on a transaction that may have rolled back.
            sent = [
                run for run in runs if run.outcome.get("outcome") == "finished" and not run.outcome.get("completed")
            ]
            if commits or (sent and not completions):
                certain += 1
                assert job_id not in self.rows or self.rows[job_id].state == "finished"
                is_last = all((run.asked_at or 0) < commits[0] for run in runs) if commits else sent == runs[-1:]
                assert is_last, f"job {job_id} ran again after its success: {runs}"
        counted = Counter()
        for bucket in self.db.store.list_task_stats(None):
            counted[bucket.measure] += bucket.jobs
        assert certain <= counted["finished"] <= sum(bool(self.successes(job_id)) for job_id in list(self.runs))
        totals = self.db.store.list_samples(0)[-1][1:4]
        assert totals == (counted["finished"], counted["retried"], counted["failed"])

    def nothing_overlaps(self):
        holders = defaultdict(list)
        for run in self.history.runs:
            enqueue = self.enqueue_of(run)
            capacities = {("job", run.id): 1}
            if key := enqueue.options.get("order_key"):
                capacities["order", key] = 1
            if key := enqueue.options.get("concurrency_key"):
                capacities["limit", key] = LIMITS[key]
            if enqueue.task == "limited":
                capacities["task", "limited"] = max(self.history.limits + self.ever_set("limited", "group"))
            if key := enqueue.options.get("limit_key"):
                capacities["limit", key] = max([1, *self.ever_set("keyed", "accounts")])
            if enqueue.debounce_line:
                capacities["debounce", enqueue.debounce_line] = 1
            for gate in capacities.items():
                holders[gate].append(run)
        for (gate, capacity), runs in holders.items():
            for run in runs:
                together = [other.id for other in runs if other.started_at <= run.started_at < other.held_until]
                assert len(together) <= capacity, f"the jobs {together} held {gate} together"

    def ever_set(self, *names):
        return [each.n for each in self.history.overrides if each.subject[0] == "limit" and each.subject[1] in names]

    def stops_and_throttles_hold(self):
        """They bind every claim that begins once they are in force."""
        for setting in self.history.overrides:
            kind, name, key = setting.subject
            bound = [
                run
                for run in self.history.runs
                if setting.since < (run.asked_at or 0) and run.started_at < setting.until
            ]
            if kind == "throttle":
                runs = [run for run in bound if self.enqueue_of(run).options.get("queue") == name]
            else:
                runs = [
                    run
                    for run in bound
                    if (kind, key, setting.n, self.enqueue_of(run).task) == ("limit", None, 0, name)
                ]
            for run in runs:
                together = [
                    other.id for other in runs if other is run or other.started_at <= run.started_at < other.held_until
                ]
                assert len(together) <= setting.n, f"the jobs {together} ran in spite of {setting}"

    def rates_hold(self):
        starts, seconds = max(each[0] for each in self.history.rates), min(each[1] for each in self.history.rates)
        runs = [run for run in self.history.runs if run.asked_at and self.enqueue_of(run).task == "rated"]
        runs = [run for run in runs if run.outcome.get("outcome") not in UNSTARTED]
        for first in runs:
            within = [
                run.id for run in runs if first.asked_at <= run.asked_at and run.started_at < first.asked_at + seconds
            ]
            assert len(within) <= starts, f"the jobs {within} started in one window"

    def orders_hold(self):
        """Only a retry, a parent or a merge can move a job back in its line, and only a handler moves forward."""
        ordered = [each for each in self.committed if "order_key" in each.options and self.runs[each.id]]
        ordered = [each for each in ordered if not each.options.keys() & {"debounce_key", "unique_key"}]
        for first, second in itertools.permutations(ordered, 2):
            stays = "after" not in first.options and not self.was_named(first, "retry", "restart")
            stays &= second.options.get("when", "succeeded") == "succeeded"
            if stays and first.options["order_key"] == second.options["order_key"] and _comes_before(first, second):
                last = self.runs[first.id][-1]
                is_late = (
                    last.started_at < last.process.lost_at and last.started_at > self.runs[second.id][0].started_at
                )
                assert not is_late, f"{second} ran before {first}"

    def dependents_wait(self):
        for run in self.history.runs:
            options = self.enqueue_of(run).options
            for parent in [self.by_id.get(parent_id) for parent_id in options.get("after", ())]:
                assert parent, f"{run} ran without one of its parents"
                if options["when"] == "succeeded":
                    assert self.may_have_succeeded(parent, run.started_at), f"{run} ran before {parent} succeeded"
                elif not (
                    self.needs_no_run(parent) or parent.debounce_line or self.was_named(parent, "retry", "restart")
                ):
                    assert not any(run.started_at < each.held_until > each.started_at for each in self.runs[parent.id])

    def may_have_succeeded(self, enqueue, by):
        if enqueue.task == BATCH:
            return all(self.may_have_succeeded(each, by) for each in self.members_of(enqueue.id))
        return self.needs_no_run(enqueue) or any(
            at < by for each in self.ids_of(enqueue) for at in self.successes(each)
        )

    def expired_jobs_never_start(self):
        has_saved = {
            save.entry["id"] for save in self.history.saves if save.entry["kind"] not in ("progress", "forget")
        }
        for run in self.history.runs:
            enqueue = self.enqueue_of(run)
            is_exempt = (
                run.id in has_saved or "unique_key" in enqueue.options or self.was_named(enqueue, "retry", "restart")
            )
            if run.asked_at and "expires_in" in enqueue.options and not is_exempt:
                # SQLite's clock counts whole milliseconds.
                assert run.asked_at < enqueue.returned_at + enqueue.options["expires_in"] + 0.002, f"{run} had expired"

    def members_of(self, batch_id):
        return [each for each in self.committed if each.options.get("batch") == batch_id]

    def batches_add_up(self):
        for batch in self.db.store.list_batches(9999):
            members = self.members_of(batch.id)
            states = Counter(self.rows[each.id].state if each.id in self.rows else "gone" for each in members)
            pending = sum(count for state, count in states.items() if state not in (*ENDED, "gone"))
            assert (batch.total, batch.pending) == (len(members), pending), batch
            assert all(getattr(batch, ending) >= states[ending] for ending in ENDED), batch
            assert (batch.state == "blocked") == (pending > 0), batch
            assert batch.state == "cancelled" or (batch.state == "finished") == (batch.finished == batch.total), batch

    def signals_for(self, job_id, name):
        """Those that the job must still have."""
        if self.was_named(self.by_id[job_id], "restart"):
            return []
        sent = [each for each in self.history.signals if (each.job_id, each.name) == (job_id, name)]
        return [each for each in sent if each.transaction.has_committed]

    def signals_have_arrived(self):
        for row in self.rows.values():
            names = awaited_signals(self.db.store, row) if row.wait_kind == "signal" else []
            assert not any(self.signals_for(row.id, name) for name in names), row

    def joins_have_been_told(self):
        for row in self.rows.values():
            if row.wait_kind == "join":
                assert self.rows[int(row.waits_on.removeprefix("job:"))].state not in ENDED, row

    def joins_wait(self):
        """No job of a join was running for as long as the call took that said they had all ended."""
        for save in self.history.saves:
            for job_id in json.loads(save.entry["value"]) if save.answer == "ended" else ():
                runs = [run for run in self.runs[job_id] if run.started_at < save.began_at]
                assert all(run.held_until < save.answered_at for run in runs), f"{save} did not wait for {job_id}"

    def workflows_keep_to_their_workers(self):
        for save in self.history.saves:
            is_new = save.entry["kind"] in ("join", "receive_any") or save.entry.get("state") == "failed"
            if is_new and not self.was_named(self.by_id[save.entry["id"]], "restart"):
                later = [run for run in self.runs[save.entry["id"]] if (run.asked_at or 0) > save.answered_at]
                assert all(run.process.has_workflows for run in later), f"an old worker claimed the job of {save}"

    def steps_keep_their_values(self):
        payloads = {each.payload for each in self.history.signals if each.transaction.has_committed}
        values = {}
        for save in self.history.saves:
            job_id, kind, name = save.entry["id"], save.entry["kind"], save.entry.get("name")
            if kind == "receive" and save.answer == "done":
                assert save.value in payloads, f"{save} got a signal that was never committed"
            elif kind == "receive" and save.answer == "waiting":
                assert all(each.transaction.committed_at > save.began_at for each in self.signals_for(job_id, name)), (
                    save
                )
            elif kind == "receive_any" and save.answer == "done":
                assert str(json.loads(save.value)[1]) in payloads, f"{save} got a signal that was never committed"
            if (
                kind not in ("forget", "drop")
                and name
                and save.answer == "done"
                and not self.was_named(self.by_id[job_id], "restart")
            ):
                assert values.setdefault((job_id, name), save.value) == save.value, f"{save} changed a stored step"


def _returned_at(enqueue):
    return enqueue.returned_at


def _comes_before(first, second):
    """Order is promised within one transaction, and between transactions that don't overlap."""
    if first.transaction is second.transaction:
        return (first.returned_at, first.id) < (second.returned_at, second.id)
    return first.transaction.committed_at < second.transaction.began_at
