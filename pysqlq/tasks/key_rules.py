"""A short name for the way that a task's keys are computed. Stored keys carry it, so a change makes them stale."""

import functools
import hashlib
import inspect
import operator
from collections.abc import Iterator
from enum import Enum
from types import CellType, CodeType

from pysqlq.tasks.limits import Limit, Rate

_DEPTH = 5
_GETTERS = (operator.attrgetter, operator.itemgetter, operator.methodcaller)


def key_rule(task: str, *rules: Limit | Rate | None) -> str:
    """Sizes and windows are no part of it, since they leave the keys as they are."""
    traits = [rule and (rule.group or task, _traits(rule.key, _DEPTH)) for rule in rules]
    return hashlib.sha256(ascii(traits).encode()).hexdigest()[:12]


def _traits(value: object, depth: int) -> object:
    """What would be the same in every process of one release: constants, and the code that a callable reaches."""
    if value is None or isinstance(value, (str, bytes, int, float, Enum, *_GETTERS)):
        return repr(value)
    if isinstance(value, frozenset):  # Its order changes from one process to the next.
        return sorted(ascii(_traits(item, depth)) for item in value)
    if isinstance(value, tuple):
        return [_traits(item, depth) for item in value]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, _traits(value.co_consts, depth)
    if not callable(value) or depth == 0:
        return None
    return [_traits(part, depth - 1) for part in _parts(value)]


def _parts(function: object) -> Iterator[object]:
    function = getattr(function, "__func__", function)
    if isinstance(function, functools.partial):
        yield from (function.func, function.args, tuple(sorted(function.keywords.items())))
    elif inspect.isfunction(function):
        code, scope = function.__code__, function.__globals__
        yield from (code, function.__defaults__, tuple((function.__kwdefaults__ or {}).items()))
        yield from (scope.get(name) for name in code.co_names if name.isupper() or callable(scope.get(name)))
        yield from (cell.cell_contents for cell in function.__closure__ or () if cell != CellType())
    else:
        yield getattr(function, "__qualname__", type(function).__qualname__)
