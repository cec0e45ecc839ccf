"""Order, debounce, fairness and expiry, as Python declares them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest

from pysqlq import Client, ConfigError, Debounce, EnqueueError, JobFailed, Limit, Order


def test_python_and_sql_make_the_same_keys(client, db):
    @client.task(name="hook", order=Order("endpoint", group="hooks"), fair_key="tenant", expires_in=timedelta(hours=1))
    def hook(tenant, endpoint=3):
        pass

    @client.task(name="index", debounce=Debounce(5, key="doc", max_wait=60), order=Order())
    def index(doc):
        pass

    db.set_clock()
    client.publish()
    jobs = [hook.delay("acme", 7).id, db.enqueue("hook", {"tenant": "acme", "endpoint": 7})]
    jobs += client.enqueue_all([hook.job("acme", endpoint="7"), hook.job(None)])
    terms = [db.store.get_terms(job) for job in jobs]

    assert [(each.order_key, each.fair_key) for each in terms] == [("hooks/7", "acme")] * 3 + [("hooks/3", None)]
    assert terms[1].expires_at.timestamp() == db.now + 3600
    merged = db.enqueue("index", [1])
    assert db.job(merged).run_at.timestamp() == db.now + 5
    assert db.store.get_terms(merged) == db.store.get_terms(index.delay(1).id)


def test_sql_must_give_a_key_that_only_python_can_compute(client, db):
    task = client.task(lambda url: None, name="fetch", order=Order(lambda url: url.partition("/")[0]))
    client.publish()

    assert db.store.get_terms(task.delay("a.test/x").id).order_key == "fetch/a.test"
    with pytest.raises(EnqueueError, match='give option "order_key"'):
        Client(db.url).enqueue("fetch", ["a.test/y"])


def test_every_handle_of_a_debounced_job_gives_its_result(client):
    index = client.task(lambda doc, version: version, name="index", debounce=Debounce(600, key="doc"))
    handles = [index.delay(1, version) for version in range(10)]

    assert client.work_off() == 0
    assert "it is debounced until" in client.why_waiting(client.get(handles[4].id))
    assert client.work_off(future=True) == 1
    assert {handle.wait(5) for handle in handles} == {9}


def test_a_failed_head_is_named_until_it_is_cancelled(client):
    divide = client.task(lambda n: 1 / n, name="divide", order=Order(), max_attempts=1)
    head, behind = divide.delay(0), divide.delay(1)
    client.work_off(raise_errors=False)

    expected = f'the order "divide" is held by job {head.id} (divide), which failed'
    assert client.why_waiting(client.get(behind.id)).startswith(expected)
    assert [(turn.job_id, turn.waiters) for turn in client.status().turns] == [(head.id, 1)]
    assert client.cancel(head.id) == 1
    client.work_off()
    assert behind.wait(5) == 1


def test_a_head_in_a_paused_queue_is_named(client):
    client.pause("slow")
    client.enqueue("task", order_key="k", queue="slow")
    behind = client.enqueue("task", order_key="k")
    client.work_off()

    assert client.why_waiting(client.get(behind.id)).endswith('in queue "slow", and that queue is paused')


def test_an_enqueue_overrides_the_declared_expiry(client):
    code = client.task(lambda: None, name="code", expires_in=3600)
    late = code.using(expires_at=datetime(2020, 1, 1, tzinfo=UTC)).delay()

    assert client.work_off() == 0
    with pytest.raises(JobFailed, match="cancelled: Expired"):
        late.wait(5)


def test_a_recurring_task_has_its_terms(client, db):
    task = client.task(lambda n: None, name="sync", order=Order(lambda n: n % 2), expires_in=60)
    client.publish()
    client.add_schedule("nightly", "@daily", task, [3])
    terms = db.store.get_terms(client.run_schedule("nightly").id)

    assert terms.order_key == "sync/1" and terms.expires_at


def test_a_limit_that_discards_is_published(client, db):
    task = client.task(lambda: None, name="task", limit=Limit(1, on_conflict="discard"))
    client.publish()
    first, second = task.delay(), task.delay()

    assert db.worker().claim() == [first.id]
    assert db.job(second.id) is None


def test_a_dataclass_attribute_is_an_option_only_if_it_has_the_type():
    client = Client()

    @client.task
    @dataclass
    class Ship:
        number: int
        debounce = True
        expires_in = "the fridge"

        def order(self):
            return self.number

        def perform(self):
            pass

    @client.task
    @dataclass
    class Send:
        number: int
        order = Order("number", group="send")

        def fair_key(self):
            return self.number % 2

        def perform(self):
            pass

    assert client.job(Ship(7)).options == {}
    assert client.job(Send(7)).options == {"order_key": "send/7", "order_on_failure": "hold", "fair_key": "1"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (lambda: {"order": Order("endpont")}, 'no argument "endpont" to key by.*endpoint'),
        (lambda: {"fair_key": "tenant"}, 'no argument "tenant"'),
        (lambda: {"order": "endpoint"}, "must be an Order"),
        (lambda: {"order": Order(on_failure="skip")}, '"hold" or "continue"'),
        (lambda: {"debounce": Debounce(-1)}, "a Debounce's wait"),
        (lambda: {"debounce": Debounce(5), "unique_key": "endpoint"}, "debounce or unique_key, not both"),
        (lambda: {"debounce": Debounce(5), "wait": 3}, "debounce or wait, not both"),
        (lambda: {"limit": Limit(on_conflict="drop")}, '"block" or "discard"'),
        (lambda: {"expires_in": 0}, "expires_in"),
    ],
)
def test_a_mistake_shows_when_the_task_is_declared(options, cause):
    with pytest.raises(ConfigError, match=cause):
        Client().task(lambda endpoint: None, name="task", **options())
