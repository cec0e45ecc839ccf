"""A step's error as JSON, and an exception built from that again, which the same `except` catches.

Nothing is imported or unpickled. A class is looked for among those that the process already has, and its constructor is
not called, since only the class knows what that takes.
"""

import inspect
import sys
from contextlib import suppress
from enum import Enum
from types import MemberDescriptorType, SimpleNamespace
from typing import Any, cast

from pysqlq.codec import Codec
from pysqlq.errors import ArgumentError
from pysqlq.values.plain import plain

_LONGEST_TEXT = 4000
_MOST_PARTS = 20  # This bounds the arguments, the attributes, a group's errors and the classes of one name.
_LONGEST_VALUE = 65536
_DEEPEST_GROUP = 3  # This also bounds a chain of causes.

_codec = Codec()  # It has no registered types, so a replay loads no record.


class _StandIn:
    """The base of a class that is made where the error's own is unknown, ambiguous or unable to give its message."""

    stored_message: str

    def __str__(self) -> str:
        return self.stored_message


def error_as_json(error: BaseException, depth: int = 0) -> dict[str, Any]:
    names = [_name(cls) for cls in type(error).__mro__ if issubclass(cls, BaseException)]
    stored: dict[str, Any] = {"error": names[0], "message": _message(error), "bases": names[1:]}
    if error.__cause__ and depth < _DEEPEST_GROUP:
        stored["cause"] = error_as_json(error.__cause__, depth + 1)
    if isinstance(error, BaseExceptionGroup):
        inner = error.exceptions[:_MOST_PARTS] if depth < _DEEPEST_GROUP else [Exception(stored["message"])]
        return stored | {"title": _text(error.message), "group": [error_as_json(each, depth + 1) for each in inner]}
    if hasattr(error, "from_exception_data"):
        stored |= _faults_of(error)
    stored["args"] = [_encoded(each) or _encoded(_message(each)) for each in error.args[:_MOST_PARTS]]
    attributes = [(name, value) for name, value in _attributes(error).items() if not name.startswith("__")]
    stored["attributes"] = {name: text for name, value in attributes[:_MOST_PARTS] if (text := _encoded(value))}
    # Handlers often look at something like `error.response.status_code`. Such an object's text may hold secrets.
    stored["objects"] = {
        name: numbers
        for name, value in attributes[:_MOST_PARTS]
        if name not in stored["attributes"] and (numbers := _numbers_in(value))
    }
    return stored


def error_from_json(stored: dict[str, Any]) -> BaseException:
    error = _of_nearest_class(stored)
    if "cause" in stored:
        object.__setattr__(error, "__cause__", error_from_json(stored["cause"]))
    return error


def _of_nearest_class(stored: dict[str, Any]) -> BaseException:
    names = [stored["error"], *stored["bases"]]
    known = _classes_named(BaseException, names)
    own = known.get(stored["error"], [])
    if len(own) == 1:
        with suppress(Exception):
            if _message(error := _built(own[0], stored)) == stored["message"]:
                return error
    # A class that is made inside a function, or for each of a library's clients, exists several times.
    nearest = [cls for name in names for cls in known.get(name, [])[-_MOST_PARTS:]]
    bases = [cls for cls in nearest if not any(other is not cls and issubclass(other, cls) for other in nearest)]
    module, _, name = stored["error"].partition(":")
    body = {"__module__": module, "__qualname__": name, "stored_message": stored["message"]}
    for chosen in (bases, *([cls] for cls in nearest)):
        with suppress(Exception):
            return _built(type(name.rpartition(".")[2], (_StandIn, *chosen), body), stored)
        with suppress(Exception):  # The class can't be subclassed.
            return _built(chosen[0], stored)
    return Exception(stored["message"])


def _built(cls: Any, stored: dict[str, Any]) -> BaseException:
    if "group" in stored:
        inner = list(map(error_from_json, stored["group"]))
        return cast("BaseException", BaseExceptionGroup.__new__(cls, stored["title"], inner))
    if "faults" in stored:
        custom = sys.modules["pydantic_core"].PydanticCustomError
        faults = [{"type": custom(sort, text), "loc": tuple(at), "input": None} for sort, text, at in stored["faults"]]
        return cast("BaseException", cls.from_exception_data(stored["title"], faults))
    built_in = next(base for base in cls.__mro__ if issubclass(base, BaseException) and inspect.isbuiltin(base.__new__))
    error = cast("BaseException", built_in.__new__(cls))
    object.__setattr__(error, "args", tuple(map(_decoded, stored["args"])))
    for name, text in stored["attributes"].items():
        with suppress(AttributeError, TypeError):
            object.__setattr__(error, name, _decoded(text))
    for name, numbers in stored["objects"].items():
        object.__setattr__(error, name, SimpleNamespace(**numbers))
    return error


def _name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _classes_named(base: type, names: list[str]) -> dict[str, list[type]]:
    found: dict[str, dict[type, None]] = {}
    left = [base]
    while left:
        cls = left.pop()
        if not issubclass(cls, _StandIn):
            left += reversed(type.__subclasses__(cls))
            if (name := _name(cls)) in names:
                found.setdefault(name, {})[cls] = None
    return {name: list(classes) for name, classes in found.items()}


def _attributes(error: BaseException) -> dict[str, Any]:
    """Built-in errors keep some, such as OSError's errno, outside their __dict__."""
    slots = [
        name for cls in type(error).__mro__ for name, slot in vars(cls).items() if type(slot) is MemberDescriptorType
    ]
    return {name: value for name in slots if (value := getattr(error, name, None)) is not None} | vars(error)


def _faults_of(error: Any) -> dict[str, Any]:
    """This is for pydantic's ValidationError, which has neither arguments nor attributes."""
    faults = [[each["type"], _text(each["msg"]), list(each["loc"])] for each in error.errors()[:_MOST_PARTS]]
    return {"title": error.title, "faults": faults}


def _numbers_in(value: object) -> dict[str, Any]:
    found = [(name, plain(each)) for name, each in getattr(value, "__dict__", {}).items() if isinstance(each, int)]
    return dict([each for each in found if abs(each[1]) < 2**63][:_MOST_PARTS])


def _encoded(value: Any) -> Any:
    """Gives JSON text, which for an enum's member comes with its class and its name, or None."""
    if isinstance(value, Enum):
        return {"enum": _name(type(value)), "member": value.name, "value": _encoded(value.value) or "null"}
    value = plain(value)
    with suppress(ArgumentError):
        short = _text(value) if isinstance(value, str) else value[:_LONGEST_TEXT] if type(value) is bytes else value
        return text if len(text := _codec.encode(short)) <= _LONGEST_VALUE else None
    return None


def _decoded(stored: Any) -> Any:
    if isinstance(stored, str):
        return _codec.decode(stored)
    classes: list[Any] = _classes_named(Enum, [stored["enum"]]).get(stored["enum"], [])
    member = classes[-1].__members__.get(stored["member"]) if classes else None
    return _decoded(stored["value"]) if member is None else member


def _message(value: object) -> str:
    try:
        return _text(str(value))
    except Exception:
        return "(its message can't be shown)"


def _text(text: str) -> str:
    return text[:_LONGEST_TEXT].encode(errors="backslashreplace").decode()
