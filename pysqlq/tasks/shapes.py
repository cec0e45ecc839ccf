"""Ways to store a value as plain JSON, and to build it again. No message here quotes a value."""

import functools
import operator
from abc import ABC, abstractmethod
from collections import abc
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from pathlib import PurePath
from types import NoneType
from typing import Any, get_origin

from pysqlq.codec import Codec, untagged_form
from pysqlq.errors import import_extra

DICTS = (dict, abc.Mapping, abc.MutableMapping)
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

    def resembles(self, stored: Any) -> bool:
        """A glance that goes no deeper than a dataclass's keys, for telling the members of a union apart."""
        return True


class _AsItIs(Shape):
    def dump(self, value: Any) -> Any:
        return value

    def load(self, stored: Any) -> Any:
        return stored


AS_IT_IS = _AsItIs()


class ClassShape(Shape):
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


class _SingleValue(ClassShape):
    def resembles(self, stored: Any) -> bool:
        try:
            self.load(stored)
        except Misfit:
            return False
        return True


class EnumShape(_SingleValue):
    def _dump(self, value: Any) -> Any:
        return value.value

    def _load(self, stored: Any) -> Any:
        with suppress(ValueError, TypeError):
            return self.classes[0](stored)
        raise Misfit(f"is not a value of {self._name}")


class PathShape(_SingleValue):
    def _dump(self, value: Any) -> Any:
        # A path of another class is left to the codec, which tags it or refuses it.
        return str(value) if type(value) is type(self.classes[0](value)) else value

    def load(self, stored: Any) -> Any:
        return stored if isinstance(stored, PurePath) else super().load(stored)

    def _load(self, stored: Any) -> Any:
        if not isinstance(stored, str) or not stored:  # Empty text would become the working directory.
            raise Misfit("is not a path")
        return self.classes[0](stored)


class UntaggedShape(_SingleValue):
    """A datetime, a UUID or the like, as the value that its type tag would hold."""

    def _dump(self, value: Any) -> Any:
        return untagged_form(type(value))[0](value) if type(value) in self.classes else value

    def _load(self, stored: Any) -> Any:
        cls, is_number = self.classes[0], type(stored) in (int, float)
        with suppress(ValueError, TypeError, ArithmeticError, LookupError, OSError):
            if is_number and cls in (timedelta, Decimal):
                return timedelta(seconds=stored) if cls is timedelta else Decimal(str(stored))
            if type(stored) is (list if cls is timedelta else str):
                return untagged_form(cls)[1](stored)
        raise Misfit(f"is not a valid {self._name}")


class ModelsShape(ClassShape):
    """The pydantic classes of one union go together, so that pydantic can choose the one that fits best."""

    def __init__(self, annotations: tuple[Any, ...], codec: Codec) -> None:
        super().__init__(tuple(get_origin(each) or each for each in annotations), codec)
        self.annotations = annotations

    @functools.cached_property
    def _adapter(self) -> Any:
        return import_extra("pydantic", "pydantic").TypeAdapter(functools.reduce(operator.or_, self.annotations))

    @functools.cached_property
    def _to_json(self) -> Any:
        return import_extra("pydantic_core", "pydantic").to_json

    def _dump(self, value: Any) -> Any:
        """A None that was never set is left out, or the task would take it for an order to clear that field."""
        write = functools.partial(
            self._adapter.dump_python, mode="json", by_alias=False, round_trip=True, warnings=False
        )
        try:
            whole = write(value)
            shorter = _without_unset_nulls(whole, write(value, exclude_unset=True))
        except ValueError:
            raise Misfit(f"is a {type(value).__qualname__} that pydantic can't write as JSON") from None
        with suppress(Misfit):  # In a union, those fields may be all that tells two models apart.
            if shorter != whole and self._load(shorter) == value:
                return shorter
        return whole

    def _load(self, stored: Any) -> Any:
        try:
            # From JSON text, even a strict model takes a date or a UUID that is written as a string.
            return self._adapter.validate_json(self._to_json(stored), by_alias=True, by_name=True)
        except Exception as error:  # pydantic passes on most errors of the model's own validators.
            faults = error.errors()[:_NAMED_FAULTS] if hasattr(error, "errors") else []
            named = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".lstrip(": ") for fault in faults)
            causes = "; ".join(named) or f"building it raised {type(error).__name__}"
        raise Misfit(f"is not a valid {self._name} ({causes:.500})")


def _without_unset_nulls(whole: Any, only_set: Any) -> Any:
    if whole == only_set or type(whole) is not type(only_set):
        return whole
    if type(whole) is list:
        return list(map(_without_unset_nulls, whole, only_set)) if len(whole) == len(only_set) else whole
    if type(whole) is not dict:
        return whole
    kept = (key for key, item in whole.items() if item is not None or key in only_set)
    return {key: _without_unset_nulls(whole[key], only_set.get(key)) for key in kept}


class KeyShape(Shape):
    """An int or a UUID as the key of a typed dictionary, which JSON holds as text."""

    def __init__(self, cls: type) -> None:
        self._cls = cls

    def dump(self, value: Any) -> Any:
        return str(value) if type(value) is self._cls else value

    def load(self, stored: Any) -> Any:
        with suppress(ValueError):
            return self._cls(str(stored))
        raise Misfit(f"has a key that is no {self._cls.__name__}")


class ItemsShape(Shape):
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
        except TypeError:
            raise Misfit("has an item that can't be in a set") from None


class DictShape(Shape):
    def __init__(self, keys: Shape, values: Shape) -> None:
        self._keys = keys
        self._values = values

    def dump(self, value: Any) -> Any:
        if type(value) is not dict:
            return value
        return {self._dump_key(key): self._values.dump(item) for key, item in value.items()}

    def _dump_key(self, key: Any) -> Any:
        stored = self._keys.dump(key)
        if type(stored) in (dict, list):
            raise Misfit(f"has a {type(key).__qualname__} as a key, where JSON has only text")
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


class UnionShape(Shape):
    def __init__(self, shapes: list[Shape], rest: list[Any]) -> None:
        """rest are the members that have no shape, and let values through as they are."""
        self._shapes = shapes
        self._others = tuple(member if member in (NoneType, str, int, bool) else object for member in rest)
        self._takes_dicts = any((get_origin(member) or member) in (*DICTS, Any, object) for member in rest)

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
                loaded = shape.load(stored)
            except Misfit as misfit:
                misfits.append(str(misfit))
            else:
                return stored if self._takes_dicts and _drops_keys(loaded, stored) else loaded
        if isinstance(stored, self._others):
            return stored
        raise Misfit(", and ".join(misfits))


def _drops_keys(loaded: Any, stored: Any) -> bool:
    """By default a pydantic class takes any dictionary that has its required fields, and ignores the rest."""
    taken = getattr(loaded, "model_fields_set", getattr(type(loaded), "__pydantic_fields__", stored))
    return type(stored) is dict and len(taken) < len(stored)
