"""What a public parameter accepts, it honours."""

import enum
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal, InvalidOperation

import pydantic
import pytest

from pysqlq import Limit, PysqlqError, current_job


class Size(enum.Enum):
    LARGE = "large"


class Order(pydantic.BaseModel):
    total: Decimal


PAST = datetime(2020, 1, 1, tzinfo=UTC)
CALLS = [
    ((Decimal("1.50"), (1, b"x")), {}),
    ((7,), {"to": date(2027, 1, 1)}),
    ((), {"$odd": {"$type": "decimal", "value": "1"}}),
]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("is_declared", [True, False])
def test_a_stored_jobs_arguments_can_be_enqueued_again(local, call, is_declared):
    if is_declared:
        local.task(lambda *args, **kwargs: None, name="refund")
    stored = local.get(local.enqueue("refund", {"$args": list(call[0]), "$kwargs": call[1]}).id)
    assert local.get(local.enqueue(stored.task, stored.args).id).args == stored.args
    seen = []
    worker = type(local)(local.settings.database)
    worker.task(lambda *args, **kwargs: seen.append((args, kwargs)), name="refund")
    worker.work_off()
    assert seen == [call, call]


def test_keys_and_annotations_see_the_values_of_stored_arguments(local):
    keys, seen = [], []

    @local.task(limit=Limit(1, key=lambda day: keys.append(day) or day))
    def untyped(day):
        pass

    @local.task
    def typed(order: Order, size: Size, day: date):
        seen.append((order, size, day))

    values = Order(total=Decimal("1.50")), Size.LARGE, date(2027, 1, 1)
    untyped.delay(*local.get(untyped.delay(values[2]).id).args)
    typed.delay(*local.get(typed.delay(*values).id).args)
    local.work_off()
    assert (keys, seen) == ([values[2]] * 2, [values] * 2)


def test_a_schedule_is_stored_and_removed_in_the_given_transaction(db, client):
    connection = db.application_connection()
    client.task(lambda: None, name="task")
    client.add_schedule("report", "every day", "task", connection=connection)
    connection.rollback()
    assert client.schedules() == []
    client.add_schedule("report", "every day", "task", connection=connection)
    connection.commit()
    assert client.remove_schedule("report", connection=connection)
    connection.rollback()
    assert [each.name for each in client.schedules()] == ["report"]


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_recurring_entry_takes_the_options_of_a_stored_schedule(client, is_declared):
    if is_declared:
        client.task(lambda: None, name="task")
    options = {"expires_in": "1h", "meta": {"by": "cron"}, "max_attempts": 2, "unique_key": "one", "fair_key": 7}
    client.configure(recurring={"report": {"task": "task", "schedule": "every day", **options}})
    first, second = (client.run_schedule("report").id for _ in range(2))
    assert first == second and client.get(first).meta["by"] == "cron"


def test_what_would_be_ignored_is_refused(local):
    @local.task
    @dataclass
    class Report:
        def perform(self):
            pass

    local.enqueue("task", {"order": {"id": 5}})
    for message, use in {
        "queues must be": lambda: local.work_off(queues=[]),
        "takes no wait": lambda: local.add_schedule("report", "every day", "task", wait=5),
        '"order.id" is inside an argument': lambda: local.jobs(args={"order.id": 5}),
        "limit must be": lambda: local.work_off("mail"),
        "give max_attempts to its members": lambda: local.batch(max_attempts=1),
        "the queue must be text": lambda: local.cancel(queue=["default"]),
        "no pattern": lambda: local.pause("mail*"),
        "can't be stored as JSON": lambda: local.add_schedule("report", "every day", "task", meta={"on": PAST}),
        "takes no args": lambda: local.enqueue(Report(), [1]),
    }.items():
        with pytest.raises(PysqlqError, match=message):
            use()


@pytest.mark.parametrize("raise_errors", [True, False])
@pytest.mark.parametrize("is_async", [False, True])
def test_ctrl_c_in_work_off_is_no_error_of_the_job(client, raise_errors, is_async):
    def plain():
        raise KeyboardInterrupt

    async def awaited():
        raise KeyboardInterrupt

    errors = []
    client.on("error")(lambda job, error: errors.append(error))
    task = client.task(awaited if is_async else plain, name="task", max_attempts=1)
    handle = task.delay()
    with pytest.raises(KeyboardInterrupt):
        client.work_off(raise_errors=raise_errors)
    with client.overridden(delay_jobs=False), pytest.raises(KeyboardInterrupt):
        task.delay()
    job = client.get(handle.id)
    assert (job.state, job.attempts, job.errors, errors) == ("ready", 0, [], [])


def test_a_job_is_given_by_its_id_its_handle_or_its_record(local):
    with local.batch() as batch:
        (handle,) = batch.add(local.job("task"))
    for given in (handle.id, handle, local.get(handle), next(local.jobs(task="task"))):
        assert (local.get(given).id, local.steps(given)) == (handle.id, [])
        assert "no worker serves" in local.why_waiting(given)
        assert local.get(local.enqueue("next", after=given)).state == "blocked"
        local.signal(given, "go")
        with pytest.raises(TimeoutError):
            local.wait(given, 0)
    assert local.progress(batch).total == local.get_batch(batch).progress().total == 1


def test_a_filter_takes_a_task_and_an_errors_class(local):
    task = local.task(lambda: Decimal("no number"), name="task", max_attempts=1)
    task.delay()
    local.work_off(raise_errors=False)
    assert local.retry(task=task, error_class=InvalidOperation) == 1


def test_a_dataclass_gives_its_options_however_it_is_enqueued(local):
    @local.task(name="report")
    @dataclass
    class Report:
        size: Size

        def queue(self):
            return self.size.value

        def wait(self):
            return 3600

        def perform(self):
            pass

    by_name = local.get(local.enqueue("report", {"size": "large"}))
    overridden = local.get(local.enqueue(Report(Size.LARGE), queue=None, run_at=PAST))
    assert [(job.queue, job.state) for job in (by_name, overridden)] == [("large", "scheduled"), ("large", "ready")]


def test_a_later_time_replaces_an_earlier_one_of_the_other_kind(local):
    task = local.task(lambda: None, name="task")
    assert local.get(task.using(wait=60).using(run_at=PAST).delay()).state == "ready"


@pytest.mark.parametrize("delay_jobs", [True, False])
def test_inline_jobs_read_each_others_results_as_stored_ones_do(local, delay_jobs):
    local.configure(delay_jobs=delay_jobs, default_queue_name="usual")

    @local.task
    def child() -> Size:
        return Size.LARGE

    @local.task
    def parent():
        job = current_job()
        handle = job.step("spawn", child.delay)
        seen.extend([job.queue, job.inputs, job.join("plain", handle), job.join("typed", handle, returns=Size)])

    seen = []
    parent.using(after=child.delay()).delay()
    local.work_off()
    assert seen == ["usual", ["large"], "large", Size.LARGE]


def test_a_value_that_holds_itself_is_refused_by_a_typed_task(local):
    @local.task
    def typed(size: Size, anything):
        pass

    endless = []
    endless += [endless, endless]
    with pytest.raises(PysqlqError, match="nested more than 30 levels"):
        typed.delay(Size.LARGE, endless)


def test_only_a_path_into_an_argument_is_refused_however_long_the_name(local):
    for path in ("a.b.c", "a[0]", "a.b[0].c[1]", "a[0].b"):
        with pytest.raises(PysqlqError, match="is inside an argument"):
            local.jobs(args={path: 1})
    assert list(local.jobs(args={"a" + "[]" * 100 + "!": 1})) == []
