"""What an annotation says about storing a value as plain JSON, and about building it again.

Only enums and pydantic's classes have a shape, and the containers and unions that hold them.
No message here quotes a value.
"""

import functools
import operator
from abc import ABC, abstractmethod
from collections import abc
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, NewType, Union, get_args, get_origin

from pysqlq.codec import Codec
from pysqlq.errors import import_extra

_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)
_SETS = {set: set, frozenset: frozenset, abc.Set: frozenset, abc.MutableSet: set}
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_NAMED_FAULTS = 3


class Misfit(Exception):
    """Its message is the end of a sentence about the value."""


class Shape(ABC):
    @abstractmethod
    def dump(self, value: Any) -> Any:
        """A value of another kind, such as one that is already plain, comes back as it is."""

    @abstractmethod
    def load(self, stored: Any) -> Any:
        """Raises Misfit."""


class _AsItIs(Shape):
    def dump(self, value: Any) -> Any:
        return value

    def load(self, stored: Any) -> Any:
        return stored


AS_IT_IS = _AsItIs()


class _Class(Shape):
    """A registered type is stored by its id instead, and so it arrives already built."""

    def __init__(self, classes: tuple[type, ...], codec: Codec) -> None:
        self.classes = classes
        self._codec = codec
        self._name = " or ".join(cls.__qualname__ for cls in classes)

    def dump(self, value: Any) -> Any:
        is_ours = isinstance(value, self.classes) and not self._codec.is_registered(type(value))
        return self._dump(value) if is_ours else value

    def load(self, stored: Any) -> Any:
        is_left = isinstance(stored, self.classes) or all(map(self._codec.is_registered, self.classes))
        return stored if is_left else self._load(stored)

    @abstractmethod
    def _dump(self, value: Any) -> Any: ...

    @abstractmethod
    def _load(self, stored: Any) -> Any: ...


class _Enum(_Class):
    def _dump(self, value: Any) -> Any:
        return value.value

    def _load(self, stored: Any) -> Any:
        with suppress(ValueError, TypeError):
            return self.classes[0](stored)
        raise Misfit(f"is not a value of {self._name}")


class _Models(_Class):
    """The pydantic classes of one union go together, so that pydantic can choose the one that fits best."""

    @functools.cached_property
    def _adapter(self) -> Any:
        return import_extra("pydantic", "pydantic").TypeAdapter(functools.reduce(operator.or_, self.classes))

    @functools.cached_property
    def _to_json(self) -> Any:
        return import_extra("pydantic_core", "pydantic").to_json

    def _dump(self, value: Any) -> Any:
        try:
            return self._adapter.dump_python(value, mode="json", by_alias=False, round_trip=True, warnings=False)
        except ValueError:
            raise Misfit(f"is a {type(value).__qualname__} that pydantic can't write as JSON") from None

    def _load(self, stored: Any) -> Any:
        try:
            # From JSON text, even a strict model takes a date or a UUID that is written as a string.
            return self._adapter.validate_json(self._to_json(stored), by_alias=True, by_name=True)
        except ValueError as error:
            faults = error.errors()[:_NAMED_FAULTS] if hasattr(error, "errors") else []
        causes = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".lstrip(": ") for fault in faults)
        raise Misfit(f"is not a valid {self._name}{f' ({causes:.500})' if causes else ''}")


class _Items(Shape):
    def __init__(self, build: Callable[[Iterable[Any]], Any] | None, shapes: list[Shape], *, repeats: bool) -> None:
        """Without `build`, a list stays a list and a tuple a tuple."""
        self._build = build
        self._shapes = shapes
        self._repeats = repeats

    def _pairs(self, value: Any) -> Iterable[tuple[Shape, Any]] | None:
        if type(value) not in (list, tuple, set, frozenset) or not (self._repeats or len(value) == len(self._shapes)):
            return None
        return zip(self._shapes * len(value) if self._repeats else self._shapes, value, strict=True)

    def dump(self, value: Any) -> Any:
        if (pairs := self._pairs(value)) is None:
            return value
        return (list if self._build else type(value))(shape.dump(item) for shape, item in pairs)

    def load(self, stored: Any) -> Any:
        if (pairs := self._pairs(stored)) is None:
            raise Misfit("is not a list" if self._repeats else f"is not a list of {len(self._shapes)}")
        try:
            return (self._build or type(stored))(shape.load(item) for shape, item in pairs)
        except Misfit as misfit:
            raise Misfit(f"has an item that {misfit}") from None


class _Dict(Shape):
    def __init__(self, keys: Shape, values: Shape) -> None:
        self._keys = keys
        self._values = values

    def dump(self, value: Any) -> Any:
        if type(value) is not dict:
            return value
        return {self._dump_key(key): self._values.dump(item) for key, item in value.items()}

    def _dump_key(self, key: Any) -> Any:
        stored = self._keys.dump(key)
        return str(stored) if stored is not key and type(stored) is int else stored  # JSON's keys are text.

    def load(self, stored: Any) -> Any:
        if type(stored) is not dict:
            raise Misfit("is not a dictionary")
        try:
            return {self._load_key(key): self._values.load(item) for key, item in stored.items()}
        except Misfit as misfit:
            raise Misfit(f"has an entry that {misfit}") from None

    def _load_key(self, key: Any) -> Any:
        try:
            return self._keys.load(key)
        except Misfit:
            if not (isinstance(key, str) and key.removeprefix("-").isdecimal()):
                raise
        return self._keys.load(int(key))


class _Union(Shape):
    def __init__(self, shapes: list[Shape], others: tuple[type, ...]) -> None:
        """others are the types that the rest of the union lets through."""
        self._shapes = shapes
        self._others = others

    def dump(self, value: Any) -> Any:
        for shape in self._shapes:
            value = shape.dump(value)
        return value

    def load(self, stored: Any) -> Any:
        if stored is None and issubclass(NoneType, self._others):
            return None
        misfits = []
        for shape in self._shapes:
            try:
                return shape.load(stored)
            except Misfit as misfit:
                misfits.append(str(misfit))
        if isinstance(stored, self._others):
            return stored
        raise Misfit(", and ".join(misfits))


def shape_of(annotation: Any, codec: Codec, aliases: tuple[Any, ...] = ()) -> Shape:
    """aliases are the type aliases that are being read, since one may refer to itself."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return shape_of(arguments[0], codec, aliases)
    if isinstance(annotation, NewType):
        return shape_of(annotation.__supertype__, codec, aliases)
    if type(annotation).__name__ == "TypeAliasType" and annotation not in aliases:
        return shape_of(annotation.__value__, codec, (*aliases, annotation))
    if origin is None and isinstance(annotation, type):
        if issubclass(annotation, Enum):
            return _Enum((annotation,), codec) if annotation.__members__ else AS_IT_IS
        return _Models((annotation,), codec) if hasattr(annotation, "__pydantic_core_schema__") else AS_IT_IS
    parts = [shape_of(argument, codec, aliases) for argument in arguments if argument is not ...]
    if all(part is AS_IT_IS for part in parts):
        return AS_IT_IS
    if origin in (Union, UnionType):
        return _union_of(arguments, parts, codec)
    if origin in _LISTS or origin in _SETS:
        return _Items(_SETS.get(origin), parts, repeats=True)
    if origin is tuple:
        return _Items(tuple, parts, repeats=... in arguments)
    return _Dict(*parts) if origin in _DICTS else AS_IT_IS


def _union_of(members: tuple[Any, ...], parts: list[Shape], codec: Codec) -> Shape:
    models = tuple(cls for part in parts if isinstance(part, _Models) for cls in part.classes)
    shapes = [part for part in parts if part is not AS_IT_IS and not isinstance(part, _Models)]
    rest = [member for member, part in zip(members, parts, strict=True) if part is AS_IT_IS]
    others = tuple(member if member in (NoneType, str, int, bool) else object for member in rest)
    return _Union([*shapes, _Models(models, codec)] if models else shapes, others)


def first_change(given: Any, rebuilt: Any, *, is_field: bool = False) -> str | None:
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
        if (path := first_change(one, other, is_field=is_field)) is not None:
            return name + path
    return None
