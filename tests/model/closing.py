"""How every program ends: each cause of a wait is removed, and then every job must come to an end."""

import json
from typing import NamedTuple

from tests.model.programs import WORKERS
from tests.support.database import wait_until

ENDED = ("finished", "failed", "cancelled")
MOST_IDLE_ROUNDS = 10


class Row(NamedTuple):
    id: int
    task: str
    state: str
    wait_kind: str | None
    waits_on: str | None
    batch_id: int | None
    args: str


def list_rows(store):
    return [Row(*row) for row in store.link.run(f"SELECT {', '.join(Row._fields)} FROM sqlq_jobs ORDER BY id")]


def awaited_signals(store, row):
    name = row.waits_on.removeprefix("signal:")
    (step,) = (step for step in store.list_steps(row.id) if step.name == name)
    return json.loads(step.value) if step.kind == "receive_any" else [name]


def operations(db):
    """Yields each operation once the last is done. None is a repair, as the last worker takes any priority."""
    for index in range(len(WORKERS)):
        yield "lose", {"worker": index, "how": "stop"}
    for (queue,) in db.query("SELECT queue FROM sqlq_pauses"):
        yield "pause_or_resume", {"queue": queue.decode() if isinstance(queue, bytes) else queue}
    while lasting := [each for each in db.store.list_overrides() if not each.is_pause]:
        yield "set_override", {"kind": lasting[0].kind, "name": lasting[0].name, "key": lasting[0].key, "n": None}
    before, idle_rounds = None, 0
    while waiting := [row for row in list_rows(db.store) if row.state not in ENDED]:
        idle_rounds = idle_rounds + 1 if waiting == before else 0
        assert idle_rounds < MOST_IDLE_ROUNDS, f"these jobs wait for ever: {waiting}"
        before = waiting
        if not any(row.state in ("ready", "claimed") for row in waiting) or idle_rounds:
            yield from _remove_causes(db, waiting)
        yield "work", {"worker": 0, "outcomes": [{"outcome": "finished"}] * 99, "idle": 20}
    yield "lose", {"worker": 0, "how": "stop"}


def _remove_causes(db, waiting):
    for row in waiting:
        if row.wait_kind == "signal":
            yield "signal", {"job": row.id, "name": awaited_signals(db.store, row)[0], "payload": "0"}
    yield "sweep", {}
    if holders := [turn.job_id for turn in db.store.list_turns() if turn.state == "failed"]:
        yield "change", {"action": "cancel", "jobs": holders}
    yield "wait", {"seconds": 300, "dispatches": 1000}


def follow_all_notes(db, clock):
    def has_followed_all():
        clock.advance(2)  # A note that has been put off is due by then.
        return not db.store.follow_up() and not db.query("SELECT 1 FROM sqlq_notes LIMIT 1")

    wait_until(has_followed_all, 600 if db.is_emulated else 120)


def check_nothing_is_left(db, clock):
    """Once every job is discarded, so is each row that belonged to one."""
    assert db.store.list_damage() == {}
    db.store.discard([row.id for row in list_rows(db.store)])
    follow_all_notes(db, clock)
    assert db.rows_left() == []
    assert db.store.list_damage() == {}
    assert db.query("SELECT gate FROM sqlq_slots WHERE expires_at IS NULL") == []
