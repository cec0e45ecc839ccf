"""Makes random programs.

A program is a list of operations, each a name and its arguments, which are all plain literals. Both runners have a
method for each name. An operation can't know the ids of jobs, so it has *picks* such as ("failed", 2), which `pick`
resolves as the program runs. Any part of a program is therefore a program too.
"""

import json
import random

from tests.model.reference.overrides import GROUPS
from tests.model.reference.state import BATCH

QUEUES = ("a", "ab", "b")
LIMITS = {"key one": 1, "key two": 2}
NAMES = "abc"  # These name steps, signals and schedules.
MAX_WAIT = 8
NO_SUCH_JOB = 10**15
RELEASES = [("first", 1), ("second", 2), ("third", 3), ("like the first", 1), ("", 1), ("", 2), ("", 3)]
SCHEDULES = {
    "a": ("recurring", {"queue": "a"}),
    "b": ("recurring", {"queue": "b", "order_key": "m", "expires_in": 20}),
    "c": ("limited", {"queue": "a", "fair_key": "p"}),
}
WORKERS = [
    {"queues": ["*"]},
    {"queues": ["b", "a*"], "suspects": "never"},
    {"queues": ["ab"]},
    {"queues": ["*"], "suspects": "only"},
    {"queues": ["*"], "min_priority": -1, "max_priority": 0},
    {"queues": ["*"], "min_priority": 1, "max_priority": 2},
    {"queues": ["*"], "workflows": False},
]
# These come before every program.
OPENING = [
    (
        "publish_settings",
        {"settings": {"max_attempts": 3, "preserve_finished_jobs": True, "destroy_failed_jobs": False}},
    ),
    ("publish_limit", {"fingerprint": "", "limit": 1, "starting": False}),
    ("publish_rate", {"starts": 2, "seconds": 10}),
]

# A program that uses everything seldom goes deep into anything, so each stresses one topic and draws on some others.
TOPICS = [
    ("limits", "unique", "queues", "crashes", "rules"),
    ("batches", "parents", "history"),
    ("order", "debounce", "fairness", "expiry"),
    ("steps", "workflows", "expiry", "history"),
    ("limits", "two gates", "queues", "ranges"),
    ("batches", "parents", "order", "expiry"),
    ("rules", "schedules", "limits"),
    ("limits", "fairness", "queues"),
    ("batches", "parents", "order"),
    ("unique", "debounce", "expiry", "limits"),
    ("debounce", "steps", "order", "parents"),
    ("workflows", "order", "debounce", "batches", "parents"),
    ("workflows", "history", "batches", "unique"),
    ("overrides", "limits"),
    ("overrides", "limits", "queues", "rules", "crashes"),
]
FEATURES = sorted({feature for topic in TOPICS for feature in topic})


def pick(jobs, wanted):
    """Chooses among the last few jobs of the wanted sort, or else of any. A number stands for the job with that id."""
    if isinstance(wanted, int):
        return next((job for job in jobs if job.id == wanted), None)
    sort, number = wanted
    found = [job for job in jobs if sort in (job.state, job.task)] or jobs
    return found[-1 - number % len(found)] if found else None


def generate(seed, length):
    generator = Generator(seed)
    opening = [generator.publish_settings(), *[generator.hold_or_let_go()] * generator.ages]
    return [*opening, *(generator.operation() for _ in range(length))]


class Generator:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        share = self.chance.choice([0, 0.3, 0.6, 1])
        self.features = {*TOPICS[seed % len(TOPICS)], *(each for each in FEATURES if self.chance.random() < share)}
        self.numbers = iter(range(1, 10**9))
        self.has_batch = False
        # Some programs build up a backlog, some fail most of their jobs, and some crowd them into one order.
        self.diligence, self.failures = self.one_of(13, 26), self.one_of(4, 4, 14)
        self.order_keys = self.one_of("m", "mn")
        self.ages = self.chance.random() < 0.5  # Any topic may run beside old snapshots.

    def uses(self, feature, odds=1):
        return feature in self.features and self.chance.random() < odds

    def one_of(self, *choices):
        return self.chance.choice(choices)

    def job(self, *sorts):
        return self.one_of(*sorts), self.one_of(0, 0, 0, 1, 1, 2, 3, 5, 11)

    def worker(self):
        others = [1, 1, 2] * self.uses("queues") + [1, 3] * self.uses("crashes") + [4, 5] * self.uses("ranges")
        return self.one_of(0, 0, 0, *others, *[0, 0, 6] * self.uses("workflows"))

    def operation(self):
        weights = {
            self.enqueue: 14,
            self.work: self.diligence,
            self.change: 10,
            self.change_matching: 1.5,
            self.wait: 6,
            self.inspect: 3,
            self.clear: 1.2,
            self.repair: 0.3,
            self.sweep: 3,
            self.delete_by_hand: 0.7,
            self.pause_or_resume: 2 * self.uses("queues"),
            self.set_override: 12 * self.uses("overrides"),
            self.lose: 0.5 + 4 * self.uses("crashes"),
            self.drain: 0.1 + 1 * self.uses("crashes"),
            self.save: 20 * self.uses("steps"),
            self.go_on: 25 * self.uses("workflows"),
            self.restart_from: 3 * self.uses("workflows"),
            self.note_jam: 0.5 * self.uses("workflows"),
            self.signal: 6 * (self.uses("steps") or self.uses("workflows")),
            self.complete: 1.5 * self.uses("steps"),
            self.publish_settings: 0.7 * self.uses("history"),
            self.publish_rate: 1 * self.uses("rules"),
            self.publish_limit: 3 * self.uses("rules"),
            self.start_supervisor: 1.5 * self.uses("rules"),
            self.stop_supervisors: 1.5 * self.uses("rules"),
            self.put_or_remove_schedule: 2 * self.uses("schedules"),
            self.hold_or_let_go: 2 * self.ages,
            self.age: 14 * self.ages,
            self.enqueue_late: 2 * self.ages,
            self.tick: 4 * self.uses("schedules"),
            self.run_schedule: 1 * self.uses("schedules"),
        }
        return self.chance.choices(list(weights), list(weights.values()))[0]()

    def transaction(self):
        """In a race, the transaction stays open while so many other operations are done."""
        return {"commits": self.chance.random() < 0.9, "lingers": self.one_of(0, 0, 1, 3)}

    def enqueue(self):
        groups = [self.group() for _ in range(self.one_of(1, 1, 2, 4 if self.uses("batches") else 2))]
        return "enqueue", {"groups": groups, "producer": self.one_of(0, 1), **self.transaction()}

    def enqueue_late(self):
        """In a race, its transaction outlasts many censuses, and writes again near its end."""
        groups = [{name: value for name, value in self.group().items() if name != "unique_key"} for _ in range(2)]
        return "enqueue_late", {"groups": groups, "lingers": self.one_of(5, 10, 30)}

    def hold_or_let_go(self):
        return "hold_or_let_go", {}

    def age(self):
        return "age", {}

    def group(self):
        """Each of its jobs has a number of its own as its argument."""
        options = {"batch": self.job(BATCH)} if self.uses("batches", 0.55) else {}
        if self.uses("workflows", 0.4):
            options["child_of"] = self.job("claimed", "claimed", "any")
        if self.uses("batches", 0.2 if self.has_batch else 0.8):
            self.has_batch = True
            return {"task": BATCH, "numbers": [next(self.numbers)], **options}
        task = self.one_of("plain", "limited", "rated") if self.uses("limits", 0.7) else "plain"
        if self.uses("overrides", 0.4):
            task = self.one_of("keyed", "recurring")
            options |= {"limit_key": self.one_of("accounts/x", "accounts/y")} if task == "keyed" else {}
        options["queue"] = self.one_of(*QUEUES) if self.uses("queues") else "a"
        options["priority"] = self.one_of(-1, 0, 1, 2) if self.uses("ranges") else self.one_of(0, 0, 0, 0, 1, -1)
        if self.uses("parents", 0.45):
            after = [self.job("any", "any", BATCH, "failed") for _ in range(self.one_of(0, 1, 1, 1, 1, 2, 3))]
            options["after"] = after + [NO_SUCH_JOB] * (self.chance.random() < 0.05)
            options["when"] = self.one_of("succeeded", "succeeded", "succeeded", "failed", "ended")
        if self.uses("limits" if task == "plain" else "two gates", 0.5):
            options["concurrency_key"], options["concurrency_limit"] = self.one_of(*LIMITS.items())
        if self.uses("order", 0.5):
            options |= {"order_key": self.one_of(*self.order_keys), "order_on_failure": self.one_of("hold", "continue")}
        if self.uses("fairness", 0.6):
            options["fair_key"] = self.one_of("p", "q", "r")
        if self.uses("expiry", 0.4):
            options["expires_in"] = self.one_of(2, 20)
        if self.chance.random() < 0.15:
            options["wait"] = 5
        is_tied = "batch" in options or "after" in options
        if not is_tied and self.uses("debounce", 0.35):
            options |= {"debounce_key": self.one_of("x", "y"), "wait": self.one_of(0, 5), "max_wait": MAX_WAIT}
        elif not is_tied and self.uses("unique", 0.35):
            options |= {"unique_key": "u", "mark_absorbed": self.one_of(True, False)}
        copies = 1 if "debounce_key" in options else self.one_of(1, 1, 1, 2, 3 if self.uses("limits") else 1)
        return {"task": task, "numbers": [next(self.numbers) for _ in range(copies)], **options}

    def outcome(self):
        usual = ["finished"] * 8 + ["failed"] * self.failures + ["errored", "released"] * 2
        rare = ["snoozed", "discarded", "will retry", "gave up", "timed out", "interrupted"]
        troubles = ["stalled", "stalled", "unknown", "unknown", "unfit", "released"] * self.uses("crashes")
        outcome = self.one_of(*usual, *rare, *troubles, *["waiting"] * 20 * self.uses("steps"))
        if self.uses("overrides", 0.15):
            return {"outcome": "snoozed", "wait": self.one_of(0, 2, 4), "pause_key": True}
        if outcome == "snoozed" or (outcome in ("errored", "will retry") and self.chance.random() < 0.6):
            return {"outcome": outcome, "wait": self.one_of(0, 4)}
        if outcome == "finished" and self.uses("steps", 0.1):
            return {"outcome": outcome, "completed": True}
        return {
            "outcome": outcome,
            **{"stalled": {"company": 5}, "waiting": {"name": self.one_of(*NAMES)}}.get(outcome, {}),
        }

    def work(self):
        """The outcomes go to the worker's jobs in turn, starting with the job at the position `first`."""
        options = self.one_of({}, {"start_within": 0.15})
        if self.uses("queues", 0.2):
            options |= self.one_of({"only": ["limited", "plain"]}, {"except": ["plain"]}, {"only": []})
        return "work", {
            "worker": self.worker(),
            "outcomes": [self.outcome() for _ in range(self.one_of(0, 1, 1, 2, 3, 5))],
            "first": self.one_of(0, 0, 1, 2),
            "idle": self.one_of(0, 1, 1, 1, 2, 3, 5),
            "ahead": self.one_of(0, 0, 0, 0, 2, 20),
            "options": options,
            "repeats": self.chance.random() < 0.15,
        }

    def save(self):
        entries = []
        for _ in range(self.one_of(1, 2)):
            kind = self.one_of("step", "sleep", "receive", "receive", "checkpoint")
            entry = {"job": self.job(*["claimed"] * 9, "any"), "kind": kind}
            if kind != "checkpoint":
                entry["name"] = self.one_of(*NAMES)
            if kind in ("step", "checkpoint"):
                entry["value"] = str(next(self.numbers))
            elif kind == "sleep" or self.chance.random() < 0.6:
                entry["wait"] = self.one_of(2, 9)
            entries.append(entry)
        return "save", {"worker": self.worker(), "entries": entries}

    def go_on(self):
        """The worker's job at the position `first` stores one entry, and stops if it is told to wait."""
        kind = self.one_of(
            *["join"] * 6,
            "receive_any",
            "receive_any",
            "step",
            "step",
            "forget",
            "forget",
            "drop",
            "progress",
            "checkpoint",
        )
        entry = {"kind": kind} | ({} if kind in ("progress", "checkpoint") else {"name": self.one_of(*NAMES)})
        if kind == "step" or (kind == "join" and self.chance.random() < 0.2):
            entry["state"] = self.one_of("failed", "failed", "done")
        if "state" in entry or "name" not in entry:
            entry["value"] = str(next(self.numbers))
        elif kind == "receive_any":
            entry["value"] = json.dumps(self.chance.sample(NAMES, self.one_of(1, 2, 3)))
        elif kind == "join":
            sorts = "any", "ready", "blocked", "blocked", "scheduled", "claimed", "child", "child", BATCH
            entry["jobs"] = [self.job(*sorts) for _ in range(self.one_of(0, 1, 1, 1, 2, 3))]
            entry["jobs"] += [NO_SUCH_JOB] * (self.chance.random() < 0.05)
        if kind in ("join", "receive_any") and self.chance.random() < 0.25:
            entry["wait"] = self.one_of(2, 9)
        return "go_on", {"worker": self.one_of(0, 0, self.worker()), "first": self.one_of(0, 1, 2), "entry": entry}

    def restart_from(self):
        jobs = [self.job("failed", "failed", "cancelled") for _ in range(self.one_of(1, 2, 4))]
        return "restart_from", {"jobs": jobs, "name": self.one_of(*NAMES)}

    def note_jam(self):
        return "note_jam", {"worker": self.worker(), "queue": self.one_of(*QUEUES)}

    def signal(self):
        sent = {"job": self.job("blocked", "claimed", "any"), "name": self.one_of(*NAMES)}
        return "signal", {
            **sent,
            "payload": str(next(self.numbers)),
            "producer": self.one_of(0, 1),
            **self.transaction(),
        }

    def complete(self):
        return "complete", {"worker": self.worker(), "job": self.job("claimed", "claimed", "any"), **self.transaction()}

    def change(self):
        action = self.one_of("retry", "retry", "retry", "restart", "cancel", "cancel", "discard", "run_now")
        likely = {"cancel": ["ready", "claimed"], "discard": ["failed"], "run_now": ["scheduled", "blocked"] * 2}
        sorts = ["any", BATCH, *likely.get(action, ["failed", "failed", "cancelled"])]
        return "change", {"action": action, "jobs": [self.job(*sorts) for _ in range(self.one_of(1, 1, 1, 2, 4))]}

    def change_matching(self):
        selection = self.one_of({"task": "plain"}, {"task": "rated"}, {"state": "failed"}, {"state": "claimed"})
        action = self.one_of("retry", "restart", "cancel", "discard", "run_now")
        return "change_matching", {"action": action, "selection": {"queue": self.one_of("a", *QUEUES), **selection}}

    def wait(self):
        seconds = self.one_of(1, 3, 3, 3, 6, 11, 70 if self.uses("crashes") else 3, 1000 if self.uses("rules") else 1)
        return "wait", {"seconds": seconds, "dispatches": self.one_of(0, 1, 100, 100, 100)}

    def inspect(self):
        return "inspect", {"job": self.job("any", "blocked", "scheduled", "claimed")}

    def clear(self):
        return "clear", {"ended": self.one_of((), ("cancelled",), ("failed",), ("cancelled", "failed"))}

    def repair(self):
        return "repair", {}

    def sweep(self):
        return "sweep", {}

    def delete_by_hand(self):
        return "delete_by_hand", {"job": self.job("any", "claimed")}

    def pause_or_resume(self):
        return "pause_or_resume", {"queue": self.one_of(*QUEUES)}

    def set_override(self):
        kind, name = self.one_of(*GROUPS, ("throttle", "a"), ("throttle", self.one_of(*QUEUES)))
        n = self.one_of(None, None, 0, 1, 2, 3)
        return "set_override", {
            "kind": kind,
            "name": name,
            "key": self.one_of(None, "x", "y") if name in ("keyed", "accounts") else None,
            "n": n,
            "per": self.one_of(None, 10, 20) if kind == "rate" and n is not None else None,
            "duration": None if n is None else self.one_of(None, None, 2, 9),
            **self.transaction(),
        }

    def lose(self):
        return "lose", {"worker": self.worker(), "how": self.one_of("prune", "prune", "release", "crash", "stop")}

    def drain(self):
        return "drain", {"worker": self.worker(), "with_siblings": self.chance.random() < 0.2}

    def publish_settings(self):
        settings = {
            "max_attempts": self.one_of(2, 3),
            "preserve_finished_jobs": not self.uses("history", 0.4),
            "destroy_failed_jobs": self.uses("history", 0.25),
        }
        return "publish_settings", {"settings": settings}

    def publish_rate(self):
        return "publish_rate", {"starts": self.one_of(1, 2, 3), "seconds": self.one_of(10, 10, 20)}

    def publish_limit(self):
        fingerprint, limit = self.one_of(*RELEASES)
        return "publish_limit", {"fingerprint": fingerprint, "limit": limit, "starting": self.one_of(True, False)}

    def start_supervisor(self):
        fingerprint, limit = self.one_of(*RELEASES)
        return "start_supervisor", {"fingerprint": fingerprint, "limit": limit}

    def stop_supervisors(self):
        return "stop_supervisors", {"first": self.one_of(0, 1, 2), "most": self.one_of(1, 99)}

    def put_or_remove_schedule(self):
        return "put_or_remove_schedule", {"name": self.one_of(*NAMES)}

    def tick(self):
        """Each offer has the times of a tick and of the next look, in seconds from now."""
        names = self.chance.sample(NAMES, self.one_of(1, 2, 3))
        offers = {name: (self.chance.randint(-4, 1), self.chance.randint(0, 5)) for name in names}
        return "tick", {"offers": offers, "seconds": self.one_of(0, 1, 3)}

    def run_schedule(self):
        return "run_schedule", {"name": self.one_of(*NAMES)}
