"""A task's arguments and result, and a step's value, stored and built again by their annotations."""

import functools
import inspect
import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_origin

from pysqlq.codec import MAX_DEPTH, Codec
from pysqlq.errors import ArgumentError, StepError, UnfitArguments
from pysqlq.tasks.changes import first_change
from pysqlq.tasks.hints import resolved
from pysqlq.tasks.shape_reader import ShapeReader
from pysqlq.tasks.shapes import AS_IT_IS, Misfit, Shape
from pysqlq.values.plain import BUILT_IN, to_json

log = logging.getLogger("pysqlq")

Call = tuple[Sequence[Any], dict[str, Any]]
# A shape, and the name to report it under.
_Slot = tuple[Shape, str]
_UNTYPED: _Slot = (AS_IT_IS, "")
_MOST_KNOWN = 1000  # A class that is made inside a job is new each time.


class Annotations:
    def __init__(self, task: str, function: Callable[..., Any], signature: inspect.Signature, codec: Codec) -> None:
        self._task = task
        self._codec = codec
        self._names = _names_around(_original(function))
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
        return _shape(annotation, self._names, self._codec, takes_none=takes_none)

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
            return _within_depth(action, value)
        except Misfit as misfit:
            if slot is self._result:
                raise ArgumentError(f"the result of {self._task} {misfit}") from None
            raise UnfitArguments(f"the arguments don't fit {self._task}: {slot[1]} {misfit}") from None


class ValueType:
    """The type of what a step or a wait gives."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self.is_typed = shape is not AS_IT_IS

    def dump(self, value: Any) -> Any:
        try:
            stored = _within_depth(self._shape.dump, value)
            _require_unchanged((self._shape, "it"), value, self._load(stored))
        except Misfit as misfit:
            raise ArgumentError(f"it {misfit}") from None
        return stored

    def load(self, stored: Any, name: str) -> Any:
        try:
            return self._load(stored)
        except Misfit as misfit:
            raise StepError(f'the value of "{name}" {misfit}') from None

    def _load(self, stored: Any) -> Any:
        return None if stored is None else _within_depth(self._shape.load, stored)

    def load_step(self, stored: Any, name: str) -> Any:
        """Python does not hold a function to its annotation, and the step can't be run again for a value that fits."""
        try:
            return self.load(stored, name)
        except StepError as error:
            log.warning("%s, so the job gets it as it was stored", error)
            return stored


class ValueTypes:
    """Reading an annotation takes far longer than replaying a step, so each is read once."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._untyped = ValueType(AS_IT_IS)
        self._known: dict[tuple[str | None, Any], ValueType] = {}

    def returned_by(self, function: Callable[..., Any]) -> ValueType:
        if isinstance(function, type):
            return self.named(function)
        original = _original(function)
        try:
            annotation = (original if hasattr(original, "__name__") else original.__call__).__annotations__["return"]
        except (AttributeError, KeyError, NameError):
            return self._untyped
        return self._read(annotation, original)

    def named(self, returns: Any, *, is_list: bool = False) -> ValueType:
        """For `returns=`. Where the value is a list, that may be the type of each item."""
        if returns is None:
            return self._untyped
        if isinstance(returns, str) or not (callable(returns) or get_origin(returns) or hasattr(returns, "__value__")):
            raise StepError(f"returns= takes a type, not a {type(returns).__name__}")
        is_of_items = is_list and get_origin(returns) not in (list, Sequence)
        return self._read(list[returns | None] if is_of_items else returns, None)

    def _read(self, annotation: Any, function: Any) -> ValueType:
        key = getattr(function, "__module__", None), annotation
        try:
            return self._known[key]
        except (KeyError, TypeError):
            found = ValueType(_shape(annotation, _names_around(function), self._codec))
        if len(self._known) < _MOST_KNOWN:
            with suppress(TypeError):
                self._known[key] = found
        return found


def by_own_type(value: Any, codec: Codec, depth: int = 0) -> Any:
    """Makes plain JSON of the enums, models and dataclasses in a value with no annotation, such as a payload."""
    if type(value) in BUILT_IN or isinstance(value, Path) or depth > MAX_DEPTH:
        return value
    if type(value) is dict:
        return {key: by_own_type(item, codec, depth + 1) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(by_own_type(item, codec, depth + 1) for item in value)
    return ValueType(ShapeReader(codec).read(type(value))).dump(value)


def _within_depth(action: Callable[[Any], Any], value: Any) -> Any:
    try:
        return action(value)
    except RecursionError:
        raise Misfit("contains itself, or is nested too deeply") from None


def _original(function: Any) -> Any:
    function = function.func if isinstance(function, functools.partial) else function
    return inspect.unwrap(function) if hasattr(function, "__wrapped__") else function


def _names_around(function: Any) -> dict[str, Any]:
    module = sys.modules.get(getattr(function, "__module__", ""))
    return vars(module) if module else getattr(function, "__globals__", {})


def _shape(annotation: Any, names: dict[str, Any], codec: Codec, *, takes_none: bool = False) -> Shape:
    return ShapeReader(codec).read(resolved(annotation, names), takes_none=takes_none)


def _require_unchanged(slot: _Slot, given: Any, rebuilt: Any) -> None:
    if slot[0] is not AS_IT_IS and (path := first_change(given, rebuilt)) is not None:
        raise ArgumentError(
            f"{slot[1]} would not come back from JSON as it is{f', at {path[1:]}' if path else ''}; the usual causes "
            "are a secret or excluded field, a subclass of the annotated class, members of a union that look alike, "
            "and a field that its annotation or __post_init__ turns into something else"
        )
