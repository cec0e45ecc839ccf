"""Runs a program on one connection, in step with the model, and compares the two after each operation."""

import itertools
import json
from collections import Counter

import pytest

from pysqlq.errors import Refused
from pysqlq.values.records import Tick
from tests.model import calls, closing
from tests.model.programs import OPENING, SCHEDULES, WORKERS, pick
from tests.model.reference import changes, claims, debouncing, enqueueing, outcomes, steps, stuck, waits
from tests.model.reference.state import ALIVE_THRESHOLD, BATCH, Model, Worker
from tests.support import holders
from tests.support.database import START


class InStep:
    def __init__(self, db, clock):
        self.db, self.store, self.clock = db, db.store, clock
        self.reader = calls.Reader()

    def run(self, program):
        self.reader.let_go()
        self.db.empty()
        calls.declare_other_tasks(self.store)
        self.clock.set(START)
        self.model = Model(START, free_key_rows=None if self.db.dialect == "sqlite" else set())
        self.process_ids = itertools.count(1)
        self.workers = {}  # Each registers when the program first needs it.
        self.scheduler_id = None
        for operation in (*OPENING, *program):
            self.do(*operation)
        self.compare_figures()
        for operation in closing.operations(self.db):
            self.do(*operation)
        self.compare_figures()
        closing.check_nothing_is_left(self.db, self.clock)
        self.reader.let_go()

    def do(self, name, arguments):
        rules_before = self.model.releases.changes
        getattr(self, name)(**arguments)
        if self.model.releases.changes != rules_before:
            self.forget_unknown("limited")
        self.finish_operation()

    def finish_operation(self):
        turns = self.settle()
        self.compare_jobs()
        self.compare_turns(turns)

    def settle(self):
        """Lets both sides pass every change on, and returns the database's turns."""
        for round_number in itertools.count():
            if not self.store.follow_up():
                break
            assert round_number < 100, "the notes never ran out"
        turns = self.list_turns()
        self.model.apply_overrides()
        waits.settle(self.model, {turn.key: turn.job_id for turn in turns})
        return turns

    def list_turns(self):
        return self.store.list_turns() if any(job.order_key for job in self.model.jobs.values()) else []

    def worker(self, index):
        """The worker in the database, and in the model."""
        if index not in self.workers:
            real = calls.register(self.store, next(self.process_ids), index, ALIVE_THRESHOLD)
            self.workers[index] = real, Worker(real.id, WORKERS[index], self.model.now)
            self.model.workers.append(self.workers[index][1])
        return self.workers[index]

    def any_id(self, job):
        """Any of a merged job's ids stands for it."""
        return job.ids[self.model.moment % len(job.ids)]

    def advance(self, seconds):
        self.clock.advance(seconds)
        self.model.now = self.clock.now
        self.settle()

    def forget_unknown(self, task):
        for worker in self.model.workers:
            worker.unknown_tasks.pop(task, None)

    # A producer's operations.

    def enqueue(self, groups, producer=0, commits=True, lingers=0):
        """No note is followed between the groups, as in one transaction."""
        model = self.model
        for group in groups:
            task, options = group["task"], calls.options_of(group, list(model.jobs.values()), self.any_id)
            batch = model.jobs.get(options.get("batch"))
            if batch and batch.is_cancelling and not batch.ending and (task == BATCH or "after" in options):
                # A job that joins a batch as that is cancelled may end either way, if it needs no worker to end.
                continue
            if enqueueing.refuses(model, options):
                with pytest.raises(Refused):
                    calls.enqueue(self.store, group, options)
            elif not commits:
                with calls.transaction(self.store, commits=False):
                    calls.enqueue(self.store, group, options)
            else:
                for number, job_id in zip(group["numbers"], calls.enqueue(self.store, group, options), strict=True):
                    self.add(job_id, task, f"[{number}]", options)

    def enqueue_late(self, groups, lingers):
        self.enqueue(groups)

    def add(self, job_id, task, args, options):
        if (parent := self.model.jobs.get(options.get("child_of"))) and parent.is_kept:
            parent.children.append(abs(job_id))
        if twin := enqueueing.absorb(self.model, task, options):
            assert job_id == (-twin.id if options.get("mark_absorbed") else twin.id)
        elif "debounce_key" in options:
            job = debouncing.enqueue(self.model, job_id, task, args, options)
            self.settle()
            assert self.store.get_job(job_id).id == self.model.ever(job.id).id
        else:
            enqueueing.add(self.model, job_id, task, args, options)

    def signal(self, job, name, payload, producer=0, commits=True, lingers=0):
        if job := pick(self.model.kept(), job):
            with calls.transaction(self.store, commits):
                self.store.signal(self.any_id(job), name, payload)
            if commits:
                steps.signal(job, name, payload)

    # A worker's operations.

    def work(self, worker, outcomes=(), first=0, idle=0, ahead=0, options=None, repeats=False):
        model, (real, worker) = self.model, self.worker(worker)
        sent = calls.outcomes_for([job.id for job in model.held_by(worker)], outcomes, first)
        for each in sent:  # A job mostly stops at a step that does wait.
            waiting = [name for name, step in model.jobs[each["id"]].steps.items() if step.state == "waiting"]
            if "name" in each and waiting and each["name"] not in waiting:
                each["name"] = waiting[-1]
        is_asleep = not sent and self.store.peek(real.id, json.dumps(options) if options else None) != 0
        # The model has no state for these. Once their window has passed, it is this call that makes them ready.
        at_rate = {row[0] for row in self.db.query("SELECT id FROM sqlq_jobs WHERE wait_kind = 'rate'")} if sent else ()
        claimed = real.work(sent, idle, ahead, options or None)
        assert not (is_asleep and claimed), "peek saw no work"
        if repeats:
            real.seq -= 1
            assert real.work(sent, idle, ahead, options or None) == claimed

        worker.heartbeat_at = model.now
        were_ready = {job for job in model.kept() if job.state == "ready" and job.id not in at_rate}
        freed = {
            gate
            for each in sent
            if each["outcome"] == "finished"
            for gate in model.jobs[each["id"]].slots | set(model.jobs[each["id"]].gates)
        }
        self.record(worker, sent)
        jobs = [model.jobs[claim.id] for claim in claimed]
        claims.claim(model, claims.Call(worker, idle, ahead, options or {}, were_ready, freed), jobs)
        assert [(claim.args, claim.attempt) for claim in claimed] == [(job.args, job.attempts) for job in jobs]
        for job in jobs:
            if job.parents:
                inputs = [(row.id, row.state, row.result) for row in self.store.list_inputs(job.id)]
                parents = zip(job.options["after"], job.parents, strict=True)
                assert inputs == [(given, self.shown_state(parent), parent.result) for given, parent in parents]

    def shown_state(self, job):
        return (
            self.store.get_job(job.id).state if job.state == "ready" and (job.gates or job.former_gates) else job.state
        )

    def record(self, worker, sent):
        """The call that records an outcome also claims whatever that lets run."""
        outcomes.record(self.model, worker, sent)
        waits.follow(self.model, {turn.key: turn.job_id for turn in self.list_turns()} if sent else {})

    def save(self, worker, entries):
        real, worker = self.worker(worker)
        picked = [(pick(self.model.kept(), entry["job"]), entry) for entry in entries]
        picked = [(job, {name: entry[name] for name in entry if name != "job"}) for job, entry in picked if job]
        answers = real.save_all([{"id": job.id, **entry} for job, entry in picked])
        expected = [steps.save(self.model, worker, job, **entry) for job, entry in picked]
        assert [each.answer for each in answers] == expected
        for job, _ in picked:
            self.compare_steps(job)

    def go_on(self, worker, first, entry):
        model, index, (real, worker) = self.model, worker, self.worker(worker)
        if not (held := model.held_by(worker)):
            return self.work(index, idle=1)
        job = held[first % len(held)]
        entry = calls.entry_of(entry, model.kept(), job.children, self.any_id)
        (answer,) = real.save_all([{"id": job.id, **entry}])
        assert answer.answer == steps.save(model, worker, job, **entry)
        self.compare_steps(job)
        if answer.answer == "waiting":
            self.work(index, [{"outcome": "waiting", "name": entry["name"]}], first, idle=1)
        return None

    def note_jam(self, worker, queue):
        model, (real, worker) = self.model, self.worker(worker)
        worker.jammed_at = model.now
        free = [each for each in model.workers if each.jammed_at <= model.now - 3 and model.is_alive(each)]
        is_served = (
            any(each.serves(queue, 0) and each.suspects != "only" for each in free) and queue not in model.paused
        )
        assert self.store.note_jam(real.id, queue, 0) == is_served

    def complete(self, worker, job, commits=True, lingers=0):
        real, worker = self.worker(worker)
        job = pick(self.model.kept(), job)
        if job and steps.may_complete(worker, job):
            with calls.transaction(self.store, commits):
                self.store.complete(real.id, job.id, None)
            job.is_completed = commits
        elif job:
            with pytest.raises(Refused):
                self.store.complete(real.id, job.id, None)

    def lose(self, worker, how):
        if worker not in self.workers:
            return
        real, lost = self.workers[worker]
        held = len(self.model.held_by(lost))
        if how == "prune":
            pruner_id = self.fall_silent(worker)
            assert [(row[0], row[4]) for row in self.store.prune(pruner_id)] == [(real.id, held)]
            self.model.releases.choose(self.model.now)
        elif how == "release":
            assert self.store.release_process(real.id) == (1, held)
        else:
            assert self.store.deregister(real.id, crashed=how == "crash") == held
        with pytest.raises(Refused, match="stale worker"):
            real.work([{"id": job.id, "outcome": "finished"} for job in self.model.held_by(lost)], 1)
        self.model.workers.remove(lost)
        del self.workers[worker]
        outcomes.lose(self.model, lost, crashed=how != "stop")

    def fall_silent(self, index):
        """Lets this worker alone miss its heartbeats. Returns the id of one that may prune it."""
        dead, (_, pruner) = self.workers[index][1], self.worker(int(index == 0))
        living = [worker for worker in self.model.workers if worker is not dead]
        self.advance(1)
        self.store.heartbeat(worker.id for worker in living)
        for worker in living:
            worker.heartbeat_at = self.model.now
        self.compare_figures()
        needs = {dead.id: "prune"} | ({pruner.id: "drain"} if pruner.is_draining else {})
        assert self.store.list_needs(pruner.id) == needs
        return pruner.id

    # An operator's operations.

    def change(self, action, jobs):
        jobs = list(dict.fromkeys(job for each in jobs if (job := pick(self.model.kept(), each))))
        ids, who = [self.any_id(job) for job in jobs], self.operator()
        changed = self.store.cancel(ids, who) if action == "cancel" else getattr(self.store, action)(ids)
        assert changed == changes.change(self.model, action, jobs, who)

    def operator(self):
        return (None, "ann", "bob")[self.model.moment % 3]

    def restart_from(self, jobs, name):
        jobs = list(dict.fromkeys(job for each in jobs if (job := pick(self.model.kept(), each))))
        changed = self.store.restart_from([self.any_id(job) for job in jobs], name)
        assert changed == changes.restart_from(self.model, jobs, name)

    def change_matching(self, action, selection):
        ids = min(self.model.jobs, default=1), max(self.model.jobs, default=1)
        matching = changes.matching(self.model, selection)
        found, _ = self.store.find_jobs(selection, *ids, newest_first=False, page_size=9999)
        assert [job.id for job in found] == [job.id for job in matching]
        reached = [job.id for job in found if job.state in changes.ACTIONS[action]]
        assert self.store.count_matching(action, selection, *ids) == (reached, None)
        who = self.operator()
        changed = changes.change(self.model, action, [job for job in matching if job.id in reached], who)
        assert self.store.change_matching(action, selection, *ids, who) == (changed, None)

    def pause_or_resume(self, queue):
        (self.store.resume if queue in self.model.paused else self.store.pause)(queue)
        self.model.paused ^= {queue}

    def drain(self, worker, with_siblings):
        real, worker = self.worker(worker)
        self.store.drain(calls.SUPERVISOR if with_siblings else real.id)
        for each in self.model.workers if with_siblings else [worker]:
            each.is_draining = True
        draining = {each.id for each in self.store.list_processes() if each.is_draining}
        assert draining == {each.id for each in self.model.workers if each.is_draining}

    def set_override(self, kind, name, key, n, per=None, duration=None, commits=True, lingers=0):
        with calls.transaction(self.store, commits):
            self.store.set_override(kind, name, key, n, per, duration)
        if commits:
            self.model.overrides.set(self.model.now, kind, name, key, n, per, duration)
        listed = {(each.kind, each.name, each.key, each.n, each.per) for each in self.store.list_overrides()}
        assert listed == {(*each.subject, each.n, each.per) for each in self.model.overrides.entries}

    def delete_by_hand(self, job):
        """What mending does to batches and dependents has tests of its own."""
        parents = {parent for each in self.model.kept() for parent in each.parents}
        parents |= {self.model.ever(job_id) for each in self.model.kept() for job_id in each.children + each.joined}
        parents |= {each for each in self.model.kept() if each.children or each.joined}
        untied = [
            each for each in self.model.kept() if not (each.is_batch or each.batch or each.parents or each in parents)
        ]
        if job := pick(untied, job):
            assert self.store.list_damage() == {}
            table = "finished" if (self.db.dialect, job.state) == ("postgres", "finished") else "job"
            self.db.query(f"DELETE FROM sqlq_{table}_rows WHERE id = :id", id=job.id)
            damage = self.store.list_damage()
            if (
                job.holder
                or job.order_key
                or job.debounce_line
                or job.options.keys() & {"expires_in", "child_of"}
                or job.steps
                or job.signals
                or job.checkpoint
                or job.progress
                or job.needs_workflows
            ):
                damage.pop("ties", None)  # The dialects keep these in different tables.
            assert damage == changes.delete_by_hand(self.model, job)
            self.store.mend()
            assert self.store.list_damage() == {}

    def inspect(self, job):
        store, model = self.store, self.model
        in_need = {worker.id: "spare" for worker in model.workers if claims.needs_a_spare(model, worker)}
        assert store.list_needs(calls.SUPERVISOR) == in_need
        if job := pick(model.kept(), job):
            wait = store.get_wait(self.any_id(job))
            assert (wait and wait.wait_kind) in waits.wait_kinds(model, job)
            for worker in model.workers:
                assert store.judge_error(worker.id, job.id) == outcomes.judge_error(model, worker, job)
            members = [member.id for member in job.members if member.is_kept]
            assert [member.id for member in store.list_members(job.id, 9999)] == members
            related = store.list_related(job.id, 9999)
            children = {model.ever(row.id) for row in related if row.relation == "child"}
            assert children == set(map(model.ever, job.children))
            dependents = {row.id for row in related if row.relation == "dependent"}
            expected = [other for other in model.kept() if job in other.parents]
            by_own_id = {other.id for other in expected if job.id in other.options["after"]}
            assert by_own_id <= dependents <= {other.id for other in expected}
            self.compare_steps(job)

    def publish_settings(self, settings):
        self.store.publish({"settings": settings})
        self.model.settings = settings
        self.model.releases.publish(self.model.now)

    def publish_rate(self, starts, seconds):
        calls.publish_rate(self.store, starts, seconds)
        self.model.rate = starts, seconds
        self.model.releases.publish(self.model.now)
        self.forget_unknown("rated")

    def publish_limit(self, fingerprint, limit, starting):
        calls.publish_limit(self.store, fingerprint, limit, starting)
        self.model.releases.publish(self.model.now, fingerprint, limit, starting)
        self.compare_rules()

    def start_supervisor(self, fingerprint, limit):
        self.publish_limit(fingerprint, limit, starting=True)
        process_id = next(self.process_ids)
        self.store.register(
            process_id, {"kind": "supervisor", "fingerprint": fingerprint or None, "alive_threshold": 1e9}
        )
        self.model.releases.supervisors[process_id] = fingerprint
        self.model.releases.choose(self.model.now)
        self.compare_rules()

    def stop_supervisors(self, first, most):
        releases = self.model.releases
        for process_id in list(releases.supervisors)[first % (len(releases.supervisors) or 1) :][:most]:
            self.store.deregister(process_id)
            del releases.supervisors[process_id]
            releases.choose(self.model.now)
        self.compare_rules()

    def put_or_remove_schedule(self, name):
        if name in self.model.schedules.cursors:
            assert self.store.remove_schedule(name)
            self.model.schedules.remove(name)
        else:
            self.store.put_schedule(calls.schedule(name), stored=True)
            self.model.schedules.put(self.model.now, name)
        self.compare_schedules()

    def run_schedule(self, name):
        job_id = self.store.run_schedule(name, None)
        assert bool(job_id) == (name in self.model.schedules.cursors)
        if job_id:
            self.add(job_id, SCHEDULES[name][0], "[]", SCHEDULES[name][1])

    # A dispatcher's and a scheduler's operations.

    def wait(self, seconds, dispatches):
        self.advance(seconds)
        assert self.store.dispatch(dispatches) == waits.dispatch(self.model, dispatches)
        if self.model.releases.awaited_until:
            assert not self.store.prune(0)  # No process has this id, so all that it does is give up on releases.
            self.model.releases.choose(self.model.now)
            self.compare_rules()

    def clear(self, ended):
        ages = [-1 if state in ended else None for state in ("cancelled", "failed")]
        assert self.store.clear_ended(*ages) == (changes.clear_ended(self.model, ended), None)
        assert self.store.clear_finished(-1, 1000) == changes.clear_finished(self.model)

    def hold_or_let_go(self):
        self.reader.hold_or_let_go(self.db)

    def age(self):
        holders.age(self.store)

    def repair(self):
        self.store.repair()
        assert self.store.list_damage() == {}

    def sweep(self):
        model = self.model
        self.store.offer_places()
        broken = self.store.break_all_waits()
        unended = {job_id for (job_id,) in self.db.query("SELECT id FROM sqlq_jobs WHERE finished_at IS NULL")}
        while self.store.follow_up():
            pass
        turns = {turn.key: turn.job_id for turn in self.list_turns()}
        blocked = {job_id for (job_id,) in self.db.query("SELECT id FROM sqlq_jobs WHERE wait_kind = 'after'")}
        stuck.sweep(model, broken, turns, blocked, unended)

    def tick(self, offers, seconds):
        if self.scheduler_id is None:
            self.scheduler_id = next(self.process_ids)
            self.store.register(self.scheduler_id, {"kind": "scheduler", "alive_threshold": 1e9})
        self.advance(seconds)
        now, schedules = self.model.now, self.model.schedules
        ticks = {name: (now + at, now + again) for name, (at, again) in offers.items()}
        added = self.store.tick_all(
            self.scheduler_id, [Tick(calls.schedule(name), True, *ticks[name]) for name in ticks]
        )
        assert added.keys() == {name for name in ticks if schedules.tick(now, name, *ticks[name])}
        for name in sorted(added, key=added.get):
            self.add(added[name], SCHEDULES[name][0], "[]", SCHEDULES[name][1])
        self.compare_schedules()

    # The comparisons.

    def compare_jobs(self):
        columns = "id, state, wait_kind, waits_on, args, attempts, crashes, process_id, batch_id"
        rows = self.db.query(f"SELECT {columns} FROM sqlq_jobs")
        assert all((row[2] is None) == (row[3] is None) for row in rows)
        found = {row[0]: ("ready" if row[2] in ("limit", "rate") else row[1], *row[4:]) for row in rows}
        kept = self.model.kept()
        expected = {
            job.id: (
                job.state,
                job.args,
                job.attempts,
                job.crashes,
                job.holder and job.holder.id,
                job.batch and job.batch.id,
            )
            for job in kept
        }
        wrong = {
            key: (found.get(key), expected.get(key)) for key in found | expected if found.get(key) != expected.get(key)
        }
        assert not wrong, f"these jobs differ, in the database and then in the model: {wrong}"
        if any(job.is_batch for job in self.model.jobs.values()):
            batches = self.db.query(
                "SELECT id, total, pending, finished, failed, cancelled FROM sqlq_batches ORDER BY id"
            )
            assert batches == [(job.id, *job.counts()) for job in kept if job.is_batch]

    def compare_turns(self, turns):
        lines = {key: line for key, line in waits.lines(self.model).items() if line[1:] or line[0].ending}
        expected = {key: (self.model.turns[key].id, len(line) - 1) for key, line in lines.items()}
        assert {turn.key: (turn.job_id, turn.waiters) for turn in turns} == expected

    def compare_steps(self, job):
        listed = [(step.kind, step.name, step.state, step.value) for step in self.store.list_steps(job.id)]
        assert listed == steps.listing(self.model, job)
        assert self.store.get_state(self.any_id(job))[1] == job.progress
        for name, step in job.steps.items():
            if (step.kind, step.state) == ("join", "waiting"):
                self.compare_joined(job, name, json.loads(step.value))

    def compare_joined(self, job, name, ids):
        def shown(other):
            if other is None:
                return None, None, False
            state = self.shown_state(other) if other.is_kept else other.ending
            return state, other.result, other.is_batch and state == "finished"

        listed = [(row.id, row.state, row.result, bool(row.batch)) for row in self.store.list_joined(job.id, name)]
        assert listed == [(job_id, *shown(self.model.ever(job_id))) for job_id in ids]

    def compare_rules(self):
        releases = self.model.releases
        limit = self.model.overrides.capacity("limited", releases.limit)
        assert self.db.query("SELECT limit_to FROM sqlq_tasks WHERE name = 'limited'") == [(limit,)]
        self.compare_overruled()

    def compare_overruled(self):
        releases = self.model.releases
        fingerprint, limit = list(releases.limits.items())[-1]
        assert bool(self.store.list_overruled(fingerprint)) == (limit != releases.limit)

    def compare_schedules(self):
        now, schedules = self.model.now, self.model.schedules
        assert {name: found.done_until for name, found in self.store.find_schedules([], 9).items()} == schedules.due(
            now
        )
        assert self.store.peek_schedules() == (now, min(schedules.next_at.values(), default=None))

    def compare_figures(self):
        store, model = self.store, self.model
        alive = {each.id: each.health != "dead" for each in store.survey_processes() if each.kind == "worker"}
        assert alive == {worker.id: model.is_alive(worker) for worker in model.workers}
        assert [(death.process_id, death.released) for death in store.list_deaths()] == model.deaths
        assert {row.queue: row.jobs for row in store.list_backlogs(9999) if row.kind == "overdue"} == waits.overdue(
            model
        )
        signed = "SELECT id, cancelled_by FROM sqlq_job_rows WHERE cancelled_by IS NOT NULL AND state <> 'finished'"
        assert dict(self.db.query(signed)) == {
            job.id: job.cancelled_by for job in model.kept() if job.cancelled_by and job.ending != "finished"
        }
        tallies, totals = Counter(), Counter()
        for bucket in store.list_task_stats(None):
            tallies[bucket.task, bucket.measure] += bucket.jobs * (bucket.measure != "wait")
            totals[bucket.measure] += bucket.jobs
        assert tallies == model.tallies
        assert store.list_samples(0)[-1][1:4] == (totals["finished"], totals["retried"], totals["failed"])
