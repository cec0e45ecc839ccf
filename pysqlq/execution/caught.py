"""The errors that a run's steps have raised: which are still to be stored, which to replay, and which have escaped.

A step that is tried again after its error was stored needs a new name, so each try has a *key*. The first is the name.
"""

import asyncio
import functools
import hashlib
import itertools
import json
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pysqlq.codec import MAX_BYTES
from pysqlq.errors import Snooze, StepError
from pysqlq.execution.causes import causes_in
from pysqlq.execution.siblings import Origin, OwnCode
from pysqlq.execution.stored_errors import error_as_json, error_from_json
from pysqlq.values.plain import to_json
from pysqlq.values.records import StepKind

_REMEMBERED_ERRORS = 1000
_ERRORS_PER_KEY = 100  # Earlier ones replay as the first of these.
BESIDE = '"beside":true'  # An error has this if only a sibling's step had begun when it was stored.
_LONGEST_STEM = 200  # This leaves room in a name for the number of a try.


class Cancelled(NamedTuple):
    """An async step that the job itself cancelled, as a timeout around it does, so long after the run's first step."""

    seconds: float


@dataclass
class Failure:
    """What one key has raised, in tries of the same call with no other step between them."""

    kind: StepKind
    name: str
    key: str
    errors: list[tuple[BaseException | Cancelled, int]] = field(default_factory=list)
    call: list[object] = field(default_factory=list)  # `parts_of` gives this.
    origin: Origin | None = None
    is_beside: bool = False

    def text(self) -> str:
        each_error = [
            ({"cancelled_after": each.seconds} if isinstance(each, Cancelled) else error_as_json(each), times)
            for each, times in self.errors
        ]
        listed = [
            error | {"times": sum(times for _, times in alike)} | ({"beside": True} if self.is_beside else {})
            for error, alike in itertools.groupby(each_error, lambda each: each[0])
        ]
        while len((text := to_json(listed)).encode()) > MAX_BYTES and len(listed) > 1:
            dropped, listed = listed[: len(listed) // 2], listed[len(listed) // 2 :]
            listed[0]["times"] += sum(each["times"] for each in dropped)
        return text


def parts_of(call: "functools.partial[Any]") -> list[object]:
    """What tells two calls apart. A loop makes a new lambda each time, so that counts as its code and variables."""
    function: Any = call.func
    parts = [getattr(function, "__code__", function), getattr(function, "__self__", None), *call.args]
    with suppress(AttributeError, ValueError):
        parts += [*(function.__defaults__ or ()), *(cell.cell_contents for cell in function.__closure__ or ())]
    return [*parts, *call.keywords, *call.keywords.values()]


def _is_same(one: object, other: object) -> bool:
    with suppress(Exception):  # An array, say, can't be compared in this way.
        return one is other or bool(one == other)
    return False


class Raised(NamedTuple):
    error: BaseException
    key: str
    moment: int


class Caught:
    def __init__(self, own: OwnCode) -> None:
        self._own = own
        self.beside: dict[str, Origin] = {}  # These errors are stored, but no later step knew of them.
        self.now = itertools.count().__next__  # It orders what happens in the run.
        self.stored_at: dict[str, int] = {}  # It has the moment for each key whose error is stored.
        self._lock = threading.Lock()
        self._unstored: dict[str, Failure] = {}
        self._tries: dict[str, int] = {}
        self._to_replay: dict[str, tuple[str, Iterator[dict[str, Any]]]] = {}
        self._raised: deque[Raised] = deque(maxlen=_REMEMBERED_ERRORS)

    def key(self, name: str) -> str:
        if name not in self._tries:
            return name
        stem = name.encode()
        if len(stem) > _LONGEST_STEM:
            stem = stem[:_LONGEST_STEM] + hashlib.sha256(stem).hexdigest()[:16].encode()
        return f"{stem.decode(errors='ignore')} (try {self._tries[name]})"

    def _use_up(self, name: str) -> None:
        self._tries[name] = self._tries.get(name, 1) + 1

    def begin_replay(self, name: str, key: str, text: str) -> None:
        listed = json.loads(text)
        self._to_replay[name] = key, (each for each in listed for _ in range(each["times"]))
        self.stored_at[key] = self.now()
        self._use_up(name)

    def replay(self, name: str) -> Cancelled | None:
        """Raises the next stored error of this name, if one is left."""
        key, left = self._to_replay.get(name) or (name, None)
        stored = left and next(left, None)
        if not stored:
            return None
        if "cancelled_after" in stored:
            return Cancelled(stored["cancelled_after"])
        error = error_from_json(stored)
        object.__setattr__(error, "__notes__", [f'An earlier run got this error from the step "{key}".'])
        with self._lock:
            self._raised.append(Raised(error, key, self.now()))
            if stored.get("beside"):
                self.beside[key] = Origin(error, self._own)
        raise error

    def note_step(self) -> None:
        """Each step and wait calls this, even one that is replayed."""
        for key, origin in self.beside.copy().items():
            if origin.is_known_here():
                self.beside.pop(key, None)

    def is_fallback(self, key: str, call: "functools.partial[Any]") -> bool:
        """Says whether a step that has just failed is now given another function, or other arguments."""
        if (failure := self._unstored.get(key)) is None or not failure.call:
            return False
        parts = parts_of(call)
        return len(parts) != len(failure.call) or not all(map(_is_same, parts, failure.call))

    def take_back(self, key: str) -> Failure | None:
        """For a step that is tried again at once. Its earlier errors are needed only if it fails again."""
        with self._lock:
            return self._unstored.pop(key, None)

    def add(self, failure: Failure, error: BaseException, began: int, seconds: float = 0) -> None:
        """Notes the error with which a try has ended. One that is meant for pysqlq is nothing that a job goes past."""
        noted: BaseException | Cancelled | None = error if isinstance(error, Exception) else None
        if isinstance(error, asyncio.CancelledError):
            noted = Cancelled(round(seconds, 3))
        with self._lock:
            if noted is not None and not isinstance(error, Snooze | StepError):
                failure.origin = Origin(error, self._own)
                failure.errors.append((noted, 1))
                if len(failure.errors) > _ERRORS_PER_KEY:
                    (_, dropped), (kept, times) = failure.errors[:2]
                    failure.errors[:2] = [(kept, dropped + times)]
                # An object that is raised twice belongs to the later step, unless it has only passed through that one.
                for earlier in [each for each in self._raised if each.error is error and each.moment < began]:
                    self._raised.remove(earlier)
                self._raised.append(Raised(error, failure.key, self.now()))
            if failure.errors:
                self._unstored[failure.key] = failure
                if failure.kind == "join":  # Its key has a wait whose timeout has begun.
                    self._use_up(failure.name)

    @property
    def has_unstored(self) -> bool:
        return bool(self._unstored)

    def take_unstored(self) -> list[Failure]:
        with self._lock:
            taken, self._unstored = list(self._unstored.values()), {}
            for failure in taken:
                self.stored_at[failure.key] = self.now()
                if failure.origin and not failure.origin.is_known_here():
                    failure.is_beside, self.beside[failure.key] = True, failure.origin
                if failure.kind == "step":
                    self._use_up(failure.name)
            return taken

    def left_open(self, *, has_failed: bool) -> list[str]:
        """The keys from which the next attempt starts afresh: a failed join's, and a failed step's first try."""
        with self._lock:
            last = self._unstored.values()
            first_tries = [each.name for each in last if has_failed and each.kind == "step" and each.key != each.name]
            return [each.key for each in last if each.kind == "join"] + first_tries

    def escaping(self, error: BaseException) -> list[Raised]:
        """The stored errors that this one is, holds in a group, or was raised `from`."""
        found: set[int] = set()
        left = [error]
        while left:
            for cause in causes_in(left.pop()):
                for each in (cause.error, *cause.groups):
                    if id(each) not in found and each.__cause__:
                        left.append(each.__cause__)
                    found.add(id(each))
        with self._lock:
            return [each for each in self._raised if id(each.error) in found and each.key in self.stored_at]

    def clear(self) -> None:
        """Their tracebacks hold the job's locals, in a cycle with this object."""
        with self._lock:
            self._unstored.clear()
            self._raised.clear()
            self.beside.clear()
