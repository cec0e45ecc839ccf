"""A task's arguments and result, stored and built again by its annotations."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from types import SimpleNamespace
from typing import Any, get_type_hints

from pysqlq.codec import Codec, to_json
from pysqlq.errors import ArgumentError, UnfitArguments
from pysqlq.tasks.shapes import AS_IT_IS, Misfit, Shape, shape_of

Call = tuple[Sequence[Any], dict[str, Any]]
# A shape, and the name to report it under.
_Slot = tuple[Shape, str]
_UNTYPED: _Slot = (AS_IT_IS, "")


class Annotations:
    def __init__(self, task: str, function: Callable[..., Any], signature: inspect.Signature, codec: Codec) -> None:
        self._task = task
        self._codec = codec
        original = inspect.unwrap(function.func if isinstance(function, functools.partial) else function)
        module = sys.modules.get(getattr(original, "__module__", ""))
        self._names = vars(module) if module else getattr(original, "__globals__", {})
        self._by_position: list[_Slot] = []
        self._by_name: dict[str, _Slot] = {}
        self._more_by_position = self._more_by_name = _UNTYPED
        self.has_arguments = False
        for parameter in signature.parameters.values():
            self._add(parameter)
        self._result = self._shape(signature.return_annotation), "the result"

    def _add(self, parameter: inspect.Parameter) -> None:
        slot = self._shape(parameter.annotation, takes_none=parameter.default is None), f'"{parameter.name}"'
        self.has_arguments |= slot[0] is not AS_IT_IS
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            self._by_position.append(slot)
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            self._by_name[parameter.name] = slot
        elif parameter.kind is parameter.VAR_POSITIONAL:
            self._more_by_position = slot
        elif parameter.kind is parameter.VAR_KEYWORD:
            self._more_by_name = slot

    def _shape(self, annotation: Any, *, takes_none: bool = False) -> Shape:
        try:
            hint = get_type_hints(SimpleNamespace(__annotations__={"it": annotation}), self._names)["it"]
            return shape_of(hint | None if takes_none else hint, self._codec)
        except Exception:  # It may name something that is imported only for type checkers, or be no type at all.
            return AS_IT_IS

    def dump_call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Call, Call]:
        """The arguments to store, and the same as the task will get them."""
        stored = self._each(lambda slot, value: self._applied(slot, slot[0].dump, value), args, kwargs)
        rebuilt = self.load_call(*stored)
        for position, (given, back) in enumerate(zip(args, rebuilt[0], strict=True)):
            _require_unchanged(self._at(position), given, back)
        for name, given in kwargs.items():
            _require_unchanged(self._by_name.get(name, self._more_by_name), given, rebuilt[1][name])
        return stored, rebuilt

    def load_call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
        return self._each(lambda slot, value: self._applied(slot, slot[0].load, value), args, kwargs)

    def check_stored(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        """Passes over arguments with a type tag, so that no record is loaded."""
        self._each(
            lambda slot, value: '"$type"' in to_json(value) or self._applied(slot, slot[0].load, value), args, kwargs
        )

    def dump_result(self, result: Any) -> Any:
        if self._result[0] is AS_IT_IS:
            return result
        stored = self._applied(self._result, self._result[0].dump, result)
        _require_unchanged(self._result, result, self.load_result(stored))
        return stored

    def load_result(self, stored: Any) -> Any:
        return None if stored is None else self._applied(self._result, self._result[0].load, stored)

    def _at(self, position: int) -> _Slot:
        return self._by_position[position] if position < len(self._by_position) else self._more_by_position

    def _each(self, change: Callable[[_Slot, Any], Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
        return (
            [change(self._at(position), value) for position, value in enumerate(args)],
            {name: change(self._by_name.get(name, self._more_by_name), value) for name, value in kwargs.items()},
        )

    def _applied(self, slot: _Slot, action: Callable[[Any], Any], value: Any) -> Any:
        try:
            return action(value)
        except Misfit as misfit:
            if slot is self._result:
                raise ArgumentError(f"the result of {self._task} {misfit}") from None
            raise UnfitArguments(f"the arguments don't fit {self._task}: {slot[1]} {misfit}") from None


def _require_unchanged(slot: _Slot, given: Any, rebuilt: Any) -> None:
    if slot[0] is not AS_IT_IS and (path := _first_change(given, rebuilt)) is not None:
        raise ArgumentError(
            f"{slot[1]} would not come back from JSON as it is{f', at {path[1:]}' if path else ''}; the usual causes "
            "are a secret or excluded field, a subclass of the annotated class, and members of a union that look alike"
        )


def _first_change(given: Any, rebuilt: Any, *, is_field: bool = False) -> str | None:
    """The path, maybe empty, to what an enum or a pydantic object has lost on its way through JSON.

    Plain values around them are meant to come back as something else.
    """
    if given is rebuilt or (not isinstance(given, Enum) and given == rebuilt):
        return None
    parts: list[tuple[str, Any, Any]]
    if hasattr(type(given), "__pydantic_fields__"):
        if type(given) is not type(rebuilt):
            return ""
        # Private attributes are left out, as they are no part of the object's data.
        names = [*type(given).__pydantic_fields__, *(getattr(given, "__pydantic_extra__", None) or ())]
        parts, is_field = (
            [(f".{name}", getattr(given, name, None), getattr(rebuilt, name, None)) for name in names],
            True,
        )
    elif type(given) is type(rebuilt) is dict and (not is_field or list(given) == list(rebuilt)):
        parts = [("", *pair) for pair in zip(given.values(), rebuilt.values(), strict=False)]
    elif type(given) is type(rebuilt) and type(given) in (list, tuple) and len(given) == len(rebuilt):
        parts = [("", *pair) for pair in zip(given, rebuilt, strict=True)]
    else:
        return "" if (given != rebuilt if is_field else isinstance(given, Enum)) else None
    for name, one, other in parts:
        if (path := _first_change(one, other, is_field=is_field)) is not None:
            return name + path
    return None
