"""An enum member, or any other subclass of str or int, means its value wherever it names something."""

import enum
from dataclasses import dataclass

import pytest

from pysqlq import Client, Limit, Rate
from pysqlq.client import parts_of
from pysqlq.codec import Codec
from pysqlq.tasks.keys import key_text


class Lane(str, enum.Enum):  # noqa: UP042
    MAIL = "mail"
    DAILY = "@daily"
    PARIS = "Europe/Paris"
    READY = "ready"


class Masked(str):
    def __str__(self):
        return "masked"


class Level(enum.IntEnum):
    HIGH = 3


MAIL = pytest.mark.parametrize("mail", [Lane.MAIL, enum.StrEnum("Kind", "MAIL").MAIL, Masked("mail")], ids=range(3))


@MAIL
def test_a_declared_name_is_its_value(db, client, mail):
    task = client.task(lambda: None, name=mail, queue=mail, unique_key=mail, priority=Level.HIGH)
    client.publish()
    job = client.get(task.delay().id)
    assert (job.task, job.queue, job.priority) == ("mail", "mail", 3)
    assert client.enqueue(mail).id == db.enqueue("mail") == job.id
    assert client.work_off(queues=mail) == 1


@MAIL
def test_filters_pauses_and_schedules_take_the_value(db, client, mail):
    db.declare("mail")
    job = client.enqueue(mail, queue=mail)
    assert [found.id for found in client.jobs(state=Lane.READY, queue=mail, task=mail)] == [job.id]
    client.pause(mail)
    assert [(queue.name, queue.paused) for queue in client.status().queues] == [("mail", True)]
    client.resume(mail)
    assert db.worker().claim() == [job.id]
    client.add_schedule(mail, "@daily", mail, queue=mail)
    assert [(each.name, each.task) for each in client.schedules()] == [("mail", "mail")]
    assert client.get(client.run_schedule(mail).id).queue == "mail"
    assert client.cancel(state=Lane.READY, queue=mail, task=mail) == 1
    assert client.remove_schedule(mail)


@MAIL
def test_settings_hold_the_value(mail):
    def settings(name, schedule, zone, number):
        return Client(
            default_queue_name=name,
            time_zone=zone,
            max_attempts=number,
            queue_attributes={name: {"priority": number}},
            workers=[{"queues": [name]}, {"queues": name}],
            recurring={name: {"task": name, "queue": name, "schedule": schedule}},
        ).settings

    assert repr(settings(mail, Lane.DAILY, Lane.PARIS, Level.HIGH)) == repr(
        settings("mail", "@daily", "Europe/Paris", 3)
    )


@MAIL
def test_what_callables_give_is_taken_by_value(mail):
    task = Client().task(
        lambda: None, name="t", queue=lambda: mail, unique_key=lambda: (mail, Level.HIGH), limit=Limit(key=lambda: mail)
    )
    keys = {"unique_key": "mail/3", "concurrency_key": "3", "limit_key": "t/mail", "key_rule": task.definition.key_rule}
    assert repr(task.using(concurrency_key=Level.HIGH).job().options) == repr({"queue": "mail", **keys})


@MAIL
def test_classes_and_types_are_named_by_the_value(mail):
    client, codec = Client(), Codec()

    @client.task(name=mail, limit=Limit())
    @dataclass
    class Letter:
        def perform(self):
            pass

    client.allow_delay(Letter, name=mail)
    codec.register(Letter, mail, lambda _: 1, lambda _: Letter())
    assert f"{client.job(Letter()).task} {key_text(codec, Letter())}" == "mail mail:1"
    assert list(parts_of(client).registry.tasks) == ["mail", "mail.perform"]


@MAIL
def test_a_group_is_its_value(mail):
    task = Client().task(lambda n: None, limit=Limit(Level.HIGH, "n", mail), rate=Rate(1, key="n", group=mail))
    assert task.job(7).options == {"limit_key": "mail/7", "rate_key": "mail/7", "key_rule": task.definition.key_rule}


@pytest.mark.only("sqlite")
def test_a_schedule_is_its_value(client):
    task = client.configure(time_zone=Lane.PARIS).task(lambda: None)
    client.add_schedule("nightly", Lane.DAILY, task)
    assert [each.schedule for each in client.schedules()] == ["@daily Europe/Paris"]
