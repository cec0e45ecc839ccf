"""Turns annotations into types: text is evaluated, and a generic dataclass's variables are filled in."""

import dataclasses
import sys
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, TypeVar, get_args, get_origin, get_type_hints


def resolved(annotation: Any, names: dict[str, Any], nearer: Mapping[str, Any] | None = None) -> Any:
    try:
        return get_type_hints(SimpleNamespace(__annotations__={"it": annotation}), names, dict(nearer or {}))["it"]
    except Exception:  # It may name something that is imported only for type checkers, or be no type at all.
        return Any


def field_hints(annotation: Any) -> dict[str, Any]:
    """The types of a dataclass's fields and InitVars. Each is read alone, so one that can't be spoils no other."""
    cls = get_origin(annotation) or annotation
    variables, hints = dict(_variables(annotation)), {}
    for name, field in cls.__dataclass_fields__.items():
        owner = [base for base in cls.__mro__ if vars(base).get("__dataclass_fields__", {}).get(name) is field][-1]
        # A class that is defined in a function is not among its module's names, yet it may refer to itself.
        nearer = {each.__name__: each for each in (owner, *getattr(owner, "__type_params__", ()))}
        nearer |= {key: value for key, value in vars(owner).items() if isinstance(value, type) and key != name}
        names = getattr(sys.modules.get(owner.__module__), "__dict__", {})
        hint = resolved(field.type, names, nearer)
        hint = resolved(hint.type, names, nearer) if isinstance(hint, dataclasses.InitVar) else hint
        hints[name] = _filled_in(hint, variables.get(owner, {}))
    return hints


def _variables(annotation: Any) -> Iterator[tuple[type, dict[Any, Any]]]:
    """What the type variables stand for in a class, and in each of its bases."""
    cls = get_origin(annotation) or annotation
    if isinstance(cls, type) and dataclasses.is_dataclass(cls):
        own = dict(zip(getattr(cls, "__parameters__", ()), get_args(annotation), strict=False))
        yield cls, own
        for base in vars(cls).get("__orig_bases__", cls.__bases__):
            if dataclasses.is_dataclass(get_origin(base) or base):
                yield from _variables(_filled_in(base, own))


def _filled_in(hint: Any, variables: Mapping[Any, Any]) -> Any:
    if isinstance(hint, TypeVar):
        return variables.get(hint, hint)
    parameters = getattr(hint, "__parameters__", ()) if get_origin(hint) else ()
    is_generic = any(each in variables for each in parameters) and all(type(each) is TypeVar for each in parameters)
    return hint[tuple(variables.get(each, each) for each in parameters)] if is_generic else hint
