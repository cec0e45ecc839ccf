"""A short name for the way that a task's keys are computed. Stored keys carry it, so a change makes them stale."""

import functools
import hashlib
import inspect
import operator
import sys
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from types import CellType, CodeType

from pysqlq.tasks.limits import Limit, Rate

_MOST_FUNCTIONS = 50
_GETTERS = (operator.attrgetter, operator.itemgetter, operator.methodcaller)


def key_rule(task: str, *rules: Limit | Rate | None) -> str:
    """Sizes and windows are no part of it, since they leave the keys as they are."""
    traits = [rule and (rule.group or task, _traits(rule.key, [])) for rule in rules]
    return hashlib.sha256(ascii(traits).encode()).hexdigest()[:12]


def _traits(value: object, followed: list[object]) -> object:
    """What would be the same in every process of one release: constants, and the code that a callable reaches."""
    if value is None or isinstance(value, (str, bytes, int, float, Enum, *_GETTERS)):
        return repr(value)
    if isinstance(value, frozenset):  # Its order changes from one process to the next.
        return sorted(ascii(_traits(item, [])) for item in value)
    if isinstance(value, tuple):
        return [_traits(item, followed) for item in value]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, _traits(value.co_consts, followed)
    if not callable(value) or len(followed) >= _MOST_FUNCTIONS or any(value is each for each in followed):
        return None
    followed.append(value)
    return [_traits(part, followed) for part in _parts(value)]


def _parts(function: Callable[..., object]) -> Iterator[object]:
    function = getattr(function, "__func__", function)
    if isinstance(function, functools.partial):
        yield from (function.func, function.args, tuple(sorted(function.keywords.items())))
    elif inspect.isfunction(function):
        yield from (function.__code__, function.__defaults__, tuple((function.__kwdefaults__ or {}).items()))
        yield from (cell.cell_contents for cell in function.__closure__ or () if cell != CellType())
        if (function.__module__ or "").partition(".")[0] not in sys.stdlib_module_names:
            yield from _reached_by_name(function.__code__, function.__globals__)
    else:
        yield getattr(function, "__qualname__", type(function).__qualname__)
        yield inspect.getattr_static(function, "__wrapped__", None)


def _reached_by_name(code: CodeType, scope: Mapping[str, object]) -> Iterator[object]:
    """The functions and constants that the code names, in its own module or in one that it names."""
    modules = [vars(found) for name in code.co_names if inspect.ismodule(found := scope.get(name))]
    for names in (scope, *modules):
        yield from (names.get(name) for name in code.co_names if name.isupper() or callable(names.get(name)))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _reached_by_name(inner, scope)
