"""Arguments and results that are stored as plain JSON, and built again from the task's annotations."""

import asyncio
import enum
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Generic, Literal, NewType, Optional, TypeVar
from uuid import UUID

import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator
from typing_extensions import TypeAliasType

from pysqlq import Client, EnqueueError, Limit, PysqlqError, current_job

if TYPE_CHECKING:
    from decimal import Context


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Size(enum.IntEnum):
    SMALL = 1
    LARGE = 2


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Line(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)
    item: UUID
    price: Decimal
    due: date
    colour: Colour = Colour.RED


class Order(BaseModel):
    number: int = Field(alias="orderNumber")
    lines: list[Line] = []
    placed: datetime | None = None


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"


@pydantic.dataclasses.dataclass
class Point:
    x: int
    y: int = 0


class Login(BaseModel):
    password: SecretStr


class RushOrder(Order):
    fee: int = 5


class Patch(BaseModel):
    name: str | None = None
    email: str | None = None
    others: list["Patch"] = []


class Note(BaseModel):
    text: str | None = None


class Picky(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def read(cls, given):
        return given["hunter2"]


T = TypeVar("T")


@pydantic.dataclasses.dataclass
class Box(Generic[T]):
    item: T


Many = TypeAliasType("Many", list[T], type_params=(T,))
Paint = NewType("Paint", Colour)
LINE = Line(item=UUID(int=7), price=Decimal("1.10"), due=date(2027, 1, 31))
ORDER = Order(orderNumber=7, lines=[LINE], placed="2027-01-02T00:00:00Z")
STORED_LINE = {"item": str(LINE.item), "price": "1.10", "due": "2027-01-31", "colour": "red"}
CASES = [
    (Colour, Colour.BLUE, "blue"),
    (Size, Size.LARGE, 2),
    (Access, Access.READ | Access.WRITE, 3),
    (Order, ORDER, {"number": 7, "lines": [STORED_LINE], "placed": "2027-01-02T00:00:00Z"}),
    (Point, Point(1, 2), {"x": 1, "y": 2}),
    (list[Line], [LINE], [STORED_LINE]),
    (set[Colour], {Colour.RED}, ["red"]),
    (tuple[Colour, int], (Colour.RED, 1), ["red", 1]),
    (dict[Size, list[Colour]], {Size.SMALL: [Colour.RED]}, {"1": ["red"]}),
    (list[Cat | Dog], [Dog(), Cat()], [{"kind": "dog"}, {"kind": "cat"}]),
    (list[Colour | int | None], [Colour.RED, 5, None], ["red", 5, None]),
    (Optional[Point], None, None),  # noqa: UP045
    (Annotated[Paint, "a note"], Colour.RED, "red"),
    (Literal[Colour.RED, "any"], Colour.RED, "red"),
    (Box[Colour], Box(Colour.RED), {"item": "red"}),
    (Many[Colour], [Colour.RED], ["red"]),
    (dict[int, Colour], {-1: Colour.RED}, {"-1": "red"}),
    (dict[UUID, Colour], {LINE.item: Colour.RED}, {str(LINE.item): "red"}),
    (list[Cat | dict], [Cat(), {"paws": 4}], [{"kind": "cat"}, {"paws": 4}]),
    (Patch | Note, Note(), {"text": None}),
    ("list[Colour]", [Colour.RED], ["red"]),
]


def identity(client, annotation, name="identity", **options):
    def function(value):
        got.append(value)
        return value

    got = []
    function.__annotations__ = {"value": annotation, "return": annotation}
    return client.task(function, name=name, **options), got


def test_values_are_stored_plain_and_come_back_built_whoever_enqueued(db, client):
    for number, (annotation, value, stored) in enumerate(CASES):
        task, got = identity(client, annotation, f"task{number}")
        handle, from_sql = task.delay(value), db.enqueue(task.name, {"value": stored})
        assert client.work_off() == 2
        assert (client.get(handle.id).args, client.get(handle.id).result) == ([stored], stored)
        results = [handle.wait(0), client.wait(from_sql, 0), asyncio.run(handle.aresult(0))]
        assert [repr(each) for each in got + results] == [repr(value)] * 5


@pytest.mark.parametrize(("annotation", "value", "stored"), CASES)
def test_an_inline_job_takes_either_form(annotation, value, stored):
    task, got = identity(Client(delay_jobs=False), annotation)
    assert [repr(task.delay(each).wait()) for each in (value, stored)] == [repr(value)] * 2 == list(map(repr, got))


def test_every_kind_of_parameter_is_built_and_a_model_may_be_sent_by_its_aliases():
    client = Client(delay_jobs=False)

    @client.task
    async def paint(first: Colour, /, *more: Colour, order: Order = None, **sizes: Size):
        return repr([first, more, order, sizes, current_job().args[0]])

    wanted = [Colour.RED, (Colour.BLUE,), Order(orderNumber=1), {"box": Size.SMALL}, Colour.RED]
    assert paint.delay("red", "blue", order={"orderNumber": 1}, box=1).wait() == repr(wanted)
    assert "None" in paint.delay("red", order=None).wait()


def test_a_none_that_was_never_set_arrives_unset():
    task, got = identity(Client(delay_jobs=False), Patch)
    given = {"name": None, "others": [{"email": "a@example.com", "others": []}]}
    task.delay(Patch(**given))
    assert got[0].model_dump(exclude_unset=True) == given


def test_other_annotations_change_nothing():
    client = Client(delay_jobs=False)

    @client.task
    def loose(number: int, day: date, context: "Context", colour: Colour):
        return [number, day, context, colour is Colour.RED]

    assert loose.delay("7", "today", [1], "red").wait() == ["7", "today", [1], True]


def test_a_registered_type_wins(client):
    client.register_type(Order, dump=lambda order: order.number, load=lambda number: Order(orderNumber=number + 1))
    task, got = identity(client, list[Order | Colour])
    handle = task.delay([ORDER, Colour.RED])
    client.work_off()
    assert got == [[Order(orderNumber=8), Colour.RED]] and client.get(handle.id).args[0][0]["value"] == 7


@pytest.mark.parametrize(
    ("annotation", "value", "cause"),
    [
        (Colour, "hunter2", '"value" is not a value of Colour'),
        (Colour, Size.SMALL, "is not a value of Colour"),
        (list[Point], [{"x": "hunter2"}], r"has an item that is not a valid Point \(x: Input should be a valid int"),
        (list[Colour], "hunter2", "is not a list"),
        (Login, Login(password="hunter2"), "would not come back from JSON as it is, at password"),
        (Order, RushOrder(orderNumber=1), "would not come back"),
        (Picky, {}, r"is not a valid Picky \(building it raised KeyError"),
        (BaseModel, ORDER, "annotate the task with its exact class"),
        (str, Colour.RED, "annotate the task with its exact class"),
        (dict, ORDER, "annotate the task with its exact class"),
    ],
)
def test_a_value_that_would_not_arrive_whole_is_refused_without_being_quoted(annotation, value, cause):
    task, _ = identity(Client(delay_jobs=False), annotation)
    with pytest.raises(EnqueueError, match=cause) as caught:
        task.delay(value)
    assert "hunter2" not in str(caught.value)


def test_a_result_that_does_not_fit_leaves_the_job_finished_and_says_why(client):
    @client.task
    def login() -> Login:
        return Login(password="hunter2")

    handle = login.delay()
    client.work_off()
    assert client.get(handle.id).state == "finished"
    with pytest.raises(PysqlqError, match="the result would not come back"):
        handle.wait(0)


def test_a_key_is_the_same_from_python_and_from_sql(db, client):
    task, _ = identity(client, Colour, unique_key="value")
    limited, _ = identity(client, Size, "limited", limit=Limit(key="value"))
    computed, _ = identity(client, Order, "computed", queue=lambda value: f"shard{value.number}")
    client.publish()
    assert task.delay(Colour.RED).id == task.delay("red").id == db.enqueue("identity", ["red"])
    limited.delay(Size.SMALL), db.enqueue("limited", [1]), db.enqueue("limited", [2])
    assert client.get(computed.delay({"number": 3}).id).queue == "shard3"
    assert len(db.worker().claim()) == 4


def test_the_fields_of_a_dataclass_job_are_typed_too():
    client = Client(delay_jobs=False)

    @client.task
    @dataclass
    class Repaint:
        colour: Colour
        at: Point

        def perform(self) -> Colour:
            assert self.at == Point(1)
            return self.colour

    assert client.enqueue(Repaint(Colour.BLUE, Point(1))).wait() is Colour.BLUE


@pytest.mark.parametrize("args", [[], ["red", "extra"], ["green"], [{"$type": "Unregistered", "value": 1}]])
def test_arguments_that_do_not_fit_wait_for_a_deploy_and_cost_no_attempt(db, client, args):
    identity(client, Colour, max_attempts=1)
    unfit, fit = db.enqueue("identity", args), db.enqueue("identity", ["red"])
    client.work_off(raise_errors=False)
    job = client.get(unfit)
    assert (job.state, job.attempts, db.state(fit)) == ("scheduled", 0, "finished")
    assert job.error.startswith("Unfit arguments: ") and "takes its arguments" in client.why_waiting(job)

    deployed = Client(db.url)
    deployed.register_type(Point, name="Unregistered", load=Point)
    deployed.task(lambda *anything: None, name="identity")
    assert (deployed.work_off(future=True), db.state(unfit)) == (1, "finished")
    deployed.close()
