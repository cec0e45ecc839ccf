"""Paths and standard dataclasses as arguments, results and the values of steps."""

import asyncio
import enum
import functools
import re
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING, Any, ClassVar, Final, Generic, Literal, Optional, TypeVar
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel

from pysqlq import Client, EnqueueError, Limit, PysqlqError, current_job
from pysqlq.codec import Codec
from pysqlq.tasks.keys import key_text
from tests.library.test_typed import identity

if TYPE_CHECKING:
    from decimal import Context

T = TypeVar("T")
U = TypeVar("U")


class Colour(enum.Enum):
    RED = "red"


@dataclass(frozen=True, slots=True)
class Point:
    x: int
    y: int = 0


@dataclass(frozen=True)
class Point3(Point):
    z: int = 0


@dataclass
class Scan:
    made: ClassVar[int] = 0
    file: Path
    _: KW_ONLY
    at: datetime
    id: UUID
    price: Final[Decimal]
    took: timedelta
    raw: bytes
    colour: Colour
    size: tuple[int, int]
    tags: frozenset[str]
    pages: dict[int, Path]
    date: "date" = None  # The default hides the class of the same name.


@dataclass
class Node:
    name: str
    children: list["Node"] = field(default_factory=list)
    next: Optional["Node"] = None
    context: "Context | None" = None


@dataclass
class Box(Generic[T]):
    item: T
    more: Sequence[T] = ()


@dataclass
class Crate(Box[list[U]], Generic[U, T]):
    label: T | None = None


@dataclass
class Loose:
    anything: Any
    either: str | Path | UUID = ""
    when: datetime | date | None = None


@dataclass
class Cat:
    name: str
    kind: Literal["cat"] = "cat"


@dataclass
class Dog:
    name: str
    kind: Literal["dog"] = "dog"


@dataclass
class Named:
    x: str


@dataclass
class Twin:
    x: int
    y: int = 0


@dataclass(frozen=True)
class Search:
    text: str
    flags: InitVar[int] = 0
    id: UUID = field(init=False, default_factory=uuid4)
    pattern: re.Pattern = field(init=False)

    def __post_init__(self, flags):
        object.__setattr__(self, "pattern", re.compile(self.text, flags))
        object.__setattr__(self, "_lock", threading.Lock())

    @functools.cached_property
    def words(self):
        return self.text.split()


@dataclass
class Secret:
    password: InitVar[Path]
    length: int = field(init=False)

    def __post_init__(self, password):
        self.length = len(password.name)


@dataclass(unsafe_hash=True)
class Growing:
    marks: list[str] = field(compare=False)

    def __post_init__(self):
        if "bad" in self.marks:
            raise ValueError(self.marks)
        self.marks.append("seen")


@dataclass(eq=False)
class Unequal:
    x: int


@dataclass
class Account:
    id: int


class Model(BaseModel):
    at: Point | None = None


SEARCH = Search("a b")
SCAN = Scan(
    Path("/in/a.png"),
    at=datetime(2027, 11, 7, 1, 30, tzinfo=ZoneInfo("America/New_York"), fold=1),
    id=UUID(int=7),
    price=Decimal("1.10"),
    took=timedelta(seconds=2),
    raw=b"hi",
    colour=Colour.RED,
    size=(2, 3),
    tags=frozenset("a"),
    pages={1: Path("b")},
    date=date(2027, 1, 31),
)
STORED_SCAN = {"file": "/in/a.png", "at": "2027-11-07T01:30:00-05:00[America/New_York]", "id": str(SCAN.id)}
STORED_SCAN |= {"price": "1.10", "took": [0, 2, 0], "raw": "aGk=", "colour": "red", "size": [2, 3], "tags": ["a"]}
STORED_SCAN |= {"pages": {"1": "b"}, "date": "2027-01-31"}
XY, TAGGED_PATH = {"x": 1, "y": 0}, {"$type": "pysqlq.path", "value": "a"}
TAGGED_DAY = {"$type": "date", "value": "2027-01-31"}


def node(name, children=(), following=None):
    return {"name": name, "children": list(children), "next": following, "context": None}


CASES = [
    (Path, Path("a/b"), "a/b"),
    (PureWindowsPath, PureWindowsPath("C:/a"), "C:\\a"),
    (dict[Path, list[Path | None]], {Path("a"): [Path("b"), None]}, {"a": ["b", None]}),
    (list[str | Path], ["a", Path("a")], ["a", TAGGED_PATH]),
    (list[str] | list[Path], ["a"], ["a"]),
    (tuple[PurePath, Any], (Path("a"), Path("a")), [TAGGED_PATH] * 2),
    (Scan, SCAN, STORED_SCAN),
    (dict[str, set[Point] | None], {"a": {Point(1)}, "b": None}, {"a": [XY], "b": None}),
    ("Node", Node("a", [Node("b")], Node("c")), node("a", [node("b")], node("c"))),
    (Box[Path], Box(Path("a"), [Path("b")]), {"item": "a", "more": ["b"]}),
    (Crate[Point, Colour], Crate([Point(1)], [], Colour.RED), {"item": [XY], "more": [], "label": "red"}),
    (
        Loose,
        Loose([date(2027, 1, 31)], Path("a"), date(2027, 1, 31)),
        {"anything": [TAGGED_DAY], "either": TAGGED_PATH, "when": TAGGED_DAY},
    ),
    (list[Cat | Dog], [Dog("a"), Cat("a")], [{"name": "a", "kind": "dog"}, {"name": "a", "kind": "cat"}]),
    (list[Point3 | Point | Named | int], [Point(1), Point3(1), Named("a"), 5], [XY, XY | {"z": 0}, {"x": "a"}, 5]),
    (list[Model | Point], [Point(1), Model(at=Point(1))], [XY, {"at": XY}]),
    (Box[Model], Box(Model(), []), {"item": {}, "more": []}),
    (Search, SEARCH, {"text": "a b", "id": str(SEARCH.id)}),
    (Unequal, Unequal(1), {"x": 1}),
]


def typed(client, annotation, name="identity", **options):
    """Text in the annotation is looked up in this module."""
    task, got = identity(client, annotation, name, **options)
    task.definition.function.__module__ = __name__
    return task, got


def test_values_are_stored_plain_and_come_back_built_whoever_enqueued(db, client):
    assert SEARCH.words == ["a", "b"]
    for number, (annotation, value, stored) in enumerate(CASES):
        task, got = typed(client, annotation, f"task{number}")
        handle, from_sql = task.delay(value), db.enqueue(task.name, {"value": stored})
        job = client.get(handle.id)
        assert job.args == [stored]
        client.enqueue(job.task, job.args)
        assert client.work_off() == 3
        results = [handle.wait(0), client.wait(from_sql, 0), asyncio.run(handle.aresult(0))]
        assert [repr(each) for each in got + results] == [repr(value)] * 6


@pytest.mark.parametrize(
    ("annotation", "sent", "value"),
    [
        (Point, {"x": 1}, Point(1)),
        (Secret, {"password": "a/bcd"}, Secret(Path("bcd"))),
        (Box[datetime], {"item": "2027-01-02T03:04:05.000Z"}, Box(datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC))),
        (Box[Decimal], {"item": 1.1}, Box(Decimal("1.1"))),
        (Box[timedelta], {"item": 1.5}, Box(timedelta(seconds=1.5))),
        (Box[date], {"item": date(2027, 1, 2)}, Box(date(2027, 1, 2))),
        (Named | Point, {"x": 1}, Point(1)),
    ],
)
def test_other_languages_may_leave_out_defaults_and_use_their_usual_forms(annotation, sent, value):
    client, got = Client(delay_jobs=False), []

    def take(given):
        got.append(given)

    take.__annotations__ = {"given": annotation}
    client.task(take).delay(sent)
    assert repr(got) == repr([value])


def with_attribute(value):
    value.note = "hunter2"
    return value


def circle():
    first = Node("hunter2")
    first.children = [first, first]
    return first


@pytest.mark.parametrize(
    ("annotation", "value", "cause"),
    [
        (Path, 7, '"value" is not a path'),
        (Path, "", "is not a path"),
        (Path, PurePosixPath("hunter2"), "annotate the task with its exact class"),
        (Any, Point(1), "a Point can't be stored; annotate the task with its exact class"),
        (Point, Point3(1), "would not come back"),
        (set[Point], {Point3(1)}, "would not come back"),
        (tuple[Point, ...], [Point3(1)], "would not come back"),
        (Twin | Point, Point(1), "would not come back"),
        (dict[Point, int], {Point(1): 1}, "has a Point as a key"),
        (set[Named], [{"x": "hunter2"}], "has an item that can't be in a set"),
        (Point, {"x": 1, "w": "hunter2"}, r'is not a valid Point \(it has no field "w"\)'),
        (Cat | Point, {}, r'not a valid Cat \("name" is missing\), and is not a valid Point \("x" is missing\)'),
        (Point, ["hunter2"], "it is not a dictionary"),
        (Box[UUID], {"item": "hunter2"}, 'has a field "item" that is not a valid UUID'),
        (Box[datetime], {"item": "2027-01-01T00:00+00:00[hunter2]"}, "is not a valid datetime"),
        (Box[date], Box("2027-01-01"), "would not come back from JSON as it is, at item"),
        (Loose, Loose([Point(1)]), 'field "anything" that is refused: a Point .* give the field an annotation'),
        (Loose, Loose({"hunter2"}), 'field "anything" that is refused: a set'),
        (Secret, Secret(Path("hunter2")), 'needs the InitVar "password" but does not keep it'),
        (Search, Search("hunter2", re.IGNORECASE), "as it is, at pattern"),
        (list[Growing], [Growing(["hunter2"])], "as it is, at marks"),
        (Growing, {"marks": ["bad", "hunter2"]}, "building it raised ValueError"),
        (Named, with_attribute(Named("a")), "as it is, at note"),
        (Node, circle(), "contains itself"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_would_not_arrive_whole_is_refused_without_being_quoted_or_touched(annotation, value, cause):
    task, _ = typed(Client(delay_jobs=False), annotation)
    before = repr(value)
    with pytest.raises(EnqueueError, match=cause) as caught:
        task.delay(value)
    assert "hunter2" not in str(caught.value) and repr(value) == before


def test_an_unregistered_row_of_sqlalchemys_is_not_copied():
    from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, mapped_column

    class Base(MappedAsDataclass, DeclarativeBase): ...

    class User(Base):
        __tablename__ = "users"
        id: Mapped[int] = mapped_column(primary_key=True)

    with pytest.raises(EnqueueError, match=r"User can't be stored; convert it, or see Client\.register_type"):
        typed(Client(delay_jobs=False), User)[0].delay(User(1))


def test_a_local_class_may_refer_to_itself_and_a_task_may_be_an_argument():
    client = Client(delay_jobs=False)

    @client.task
    @dataclass
    class Copy:
        to: Path
        then: Box[Point] | None = None

        def perform(self) -> Path:
            return self.to / str(self.then.item.x)

    @dataclass
    class Chain:
        rest: "Chain | None"

    copy = Copy(Path("a"), Box(Point(1)))
    assert client.enqueue(copy).wait() == Path("a/1")
    assert typed(client, Copy)[0].delay(copy).wait() == copy
    assert typed(client, Chain, "chain")[0].delay(Chain(Chain(None))).wait() == Chain(Chain(None))


def test_registered_types_are_still_stored_by_id_even_in_a_field(client):
    client.register_type(Account, load=lambda number: Account(number + 1))
    client.register_type(Path, name="path", dump=str, load=lambda text: Path("/mounted", text))
    task, got = typed(client, tuple[Account, Box[Account], Path])
    handle = task.delay((Account(1), Box(Account(5)), Path("a")))
    client.work_off()
    assert got == [(Account(2), Box(Account(6)), Path("/mounted/a"))]
    assert client.get(handle.id).args[0][1]["item"] == {"$type": "Account", "value": 5}


def test_steps_signals_and_joins_give_them_on_a_replay_too(client):
    runs = []

    def scan() -> Scan:
        return SCAN

    @client.task
    def child() -> Point:
        return Point(1)

    @client.task
    def parent():
        job = current_job()
        runs.append(got := [job.step("scan", scan), job.step("untyped", lambda: Path("a"))])
        got += [job.receive("point", returns=Point), job.receive("path")]
        got.append(job.join("children", [job.step("child", child.delay)], returns=Point))

    handle = parent.delay()
    client.work_off()
    client.signal(handle, "point", Point(2))
    client.signal(handle, "path", Path("b"))
    client.work_off()
    assert len(runs) > 1 and runs[-1] == [SCAN, Path("a"), Point(2), Path("b"), [Point(1)]]


def test_a_result_that_would_change_is_not_stored(client):
    @client.task
    def widen() -> Point:
        return Point3(1, 2, 3)

    handle = widen.delay()
    client.work_off()
    with pytest.raises(PysqlqError, match="the result would not come back"):
        handle.wait(0)


def test_a_key_is_the_same_from_python_and_from_sql(db, client):
    by_path, _ = typed(client, Path, "by_path", unique_key="value")
    limited, _ = typed(client, Box[set[Colour | int]], "limited", limit=Limit(key="value"))
    client.publish()
    assert by_path.delay(Path("a/b")).id == db.enqueue("by_path", ["a/b"]) != by_path.delay(Path("a/c")).id
    assert len(list(client.jobs(args={"value": Path("a/b")}))) == 1
    client.discard(task="by_path")
    limited.delay(Box({0, 8, Colour.RED}))
    assert len(db.worker().claim()) == 1
    same, other = db.enqueue("limited", [{"item": ["red", 8, 0]}]), db.enqueue("limited", [{"item": [8]}])
    client.work_off()
    assert (db.state(same), db.state(other)) == ("blocked", "finished")


def test_values_that_differ_have_keys_that_differ():
    values = [Point(1, 23), Point(12, 3), Named(None), Named("null"), Named(["a", "b"]), Named(["a/b"])]
    values += [(Path("a/b"), "c"), (Path("a"), "b", "c")]
    assert len({key_text(Codec(), each) for each in values}) == len(values)
    assert key_text(Codec(), Point(1)) == '{"x":"1","y":"0"}'  # Stored keys outlive a release.


def test_a_stored_job_that_does_not_fit_waits_for_a_deploy(db, client):
    typed(client, Point, max_attempts=1)
    unfit = db.enqueue("identity", [{"x": 1, "z": 2}])
    client.work_off(raise_errors=False)
    job = client.get(unfit)
    assert (job.state, job.attempts) == ("scheduled", 0) and 'it has no field "z"' in job.error


WITHOUT_PYDANTIC = """
from __future__ import annotations
import sys
sys.modules["pydantic"] = sys.modules["pydantic_core"] = None
from dataclasses import InitVar, dataclass
from pathlib import Path
from pysqlq import Client

@Client(delay_jobs=False).task
def first(uploads: list[Upload | None]) -> Upload:
    return uploads[0]

@dataclass
class Upload:
    @dataclass
    class Part:
        file: Path
    parts: list[Part]
    scale: InitVar[int] = 1

print(first.delay([{"parts": [{"file": "a"}], "scale": 2}]).wait())
"""


def test_pydantic_is_not_needed_and_annotations_may_all_be_text():
    ran = subprocess.run([sys.executable, "-c", WITHOUT_PYDANTIC], capture_output=True, text=True)
    assert ran.stdout == "Upload(parts=[Upload.Part(file=PosixPath('a'))])\n", ran.stderr
