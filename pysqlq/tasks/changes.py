"""Finds what a typed value has lost on its way through JSON."""

import dataclasses
import functools
from collections.abc import Iterable
from enum import Enum
from pathlib import PurePath
from typing import Any

_UNSET = object()


def first_change(given: Any, rebuilt: Any, *, is_field: bool = False) -> str | None:
    """The path, maybe empty, to where an enum, a path, a dataclass or a pydantic object differs.

    Plain values around them are meant to come back as something else.
    """
    if given is rebuilt:
        return None
    cls, pairs = type(given), None
    if hasattr(cls, "__pydantic_fields__") or (dataclasses.is_dataclass(cls) and not isinstance(given, Enum)):
        return _changed_attribute(given, rebuilt) if cls is type(rebuilt) else ""
    if not is_field or cls is type(rebuilt):
        pairs = _pairs(given, rebuilt, is_field=is_field)
    if pairs is None:
        return (
            "" if (given != rebuilt if is_field or isinstance(given, PurePath) else isinstance(given, Enum)) else None
        )
    for one, other in pairs:
        if (path := first_change(one, other, is_field=is_field)) is not None:
            return path
    return None


def _pairs(given: Any, rebuilt: Any, *, is_field: bool) -> Iterable[tuple[Any, Any]] | None:
    """The items of two containers. These are not compared whole, as a dataclass's == may overlook a field."""
    if type(given) is type(rebuilt) is dict and (not is_field or list(given) == list(rebuilt)):
        return zip(given.values(), rebuilt.values(), strict=False)
    if type(given) not in (list, tuple, set, frozenset):
        return None
    if type(rebuilt) in (set, frozenset) and (not is_field or len(given) == len(rebuilt)):
        equal = {item: item for item in rebuilt}
        return [(item, equal.get(item, _UNSET)) for item in given if type(item) not in (dict, list)]
    return zip(given, rebuilt, strict=True) if type(rebuilt) in (list, tuple) and len(given) == len(rebuilt) else None


def _changed_attribute(given: Any, rebuilt: Any) -> str | None:
    """Private attributes and cached properties are left out, as they are no part of the object's data."""
    cls = type(given)
    if hasattr(cls, "__pydantic_fields__"):
        if given == rebuilt:
            return None
        names = [*cls.__pydantic_fields__, *(getattr(given, "__pydantic_extra__", None) or ())]
    else:
        names = [field.name for field in dataclasses.fields(cls)]
        others = (name for name in getattr(given, "__dict__", ()) if name not in names and not name.startswith("_"))
        names += [name for name in others if not isinstance(getattr(cls, name, None), functools.cached_property)]
    for name in names:
        one, other = getattr(given, name, _UNSET), getattr(rebuilt, name, _UNSET)
        if (path := first_change(one, other, is_field=True)) is not None:
            return f".{name}{path}"
    return None
