"""Arguments and results as JSON. Other types travel as {"$type": name, "value": ...}; nothing is ever imported."""

import asyncio
import base64
import inspect
import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pysqlq.errors import ArgumentError, ConfigError, PysqlqError, RecordGone, UnfitArguments
from pysqlq.loops import wait_for, would_block_its_loop
from pysqlq.values.plain import plain, to_json

MAX_BYTES = 2 * 1024 * 1024
MAX_DEPTH = 30
_TOO_DEEP = f"the value is nested more than {MAX_DEPTH} levels deep"
_LARGEST_PLAIN_INT = 10**300  # MySQL calls a longer number invalid JSON.

_untagged = json.JSONDecoder()


class PlainInt(int):
    """A number with attributes of its own, which is stored as the number alone."""


class StoredTag(dict[str, Any]):
    """A type tag that was read but not loaded, as in `Job.args`. Unlike a user's dictionary, it is stored as is."""


def with_tags_marked(text: str) -> Any:
    return json.loads(text, object_hook=_marked) if '"$type"' in text else json.loads(text)


def _marked(stored: dict[str, Any]) -> dict[str, Any]:
    return StoredTag(stored) if "$type" in stored else stored


def is_record(cls: object) -> bool:
    """Whether it is a dataclass that its fields describe in full, as they don't a row of SQLAlchemy's or a list."""
    is_class = isinstance(cls, type) and not issubclass(cls, str | int | float | list | tuple | set | dict)
    return is_class and is_dataclass(cls) and not hasattr(cls, "__mapper__")


def _dump_datetime(value: datetime) -> str:
    zone = value.tzinfo.key if isinstance(value.tzinfo, ZoneInfo) else None
    return f"{value.isoformat()}[{zone}]" if zone else value.isoformat()


def _load_datetime(text: str) -> datetime:
    stamp, _, zone = text.removesuffix("]").partition("[")
    value = datetime.fromisoformat(stamp)
    return value.astimezone(ZoneInfo(zone)) if zone else value


_DUMPERS: dict[type, tuple[str, Callable[[Any], Any]]] = {
    datetime: ("datetime", _dump_datetime),
    date: ("date", date.isoformat),
    timedelta: ("timedelta", lambda value: [value.days, value.seconds, value.microseconds]),
    Decimal: ("decimal", str),
    UUID: ("uuid", str),
    bytes: ("bytes", lambda value: base64.b64encode(value).decode()),
    int: ("int", hex),
    tuple: ("tuple", list),
    dict: ("dict", lambda value: [list(item) for item in value.items()]),
}
_LOADERS: dict[str, Callable[[Any], Any]] = {
    "datetime": _load_datetime,
    "date": date.fromisoformat,
    "timedelta": lambda parts: timedelta(*parts),
    "decimal": Decimal,
    "uuid": UUID,
    "bytes": lambda text: base64.b64decode(text, validate=True),
    "int": lambda text: int(text, 16),
    "tuple": tuple,
    "dict": dict,
    "pysqlq.path": Path,  # An application may have registered a type as "path".
}
_LOCAL_PATH = type(Path())


def untagged_form(cls: type) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """How the value in a built-in type's tag is written and read."""
    name, dump = _DUMPERS[cls]
    return dump, _LOADERS[name]


def split_call(value: Any) -> tuple[Sequence[Any], dict[str, Any]]:
    if type(value) is list:
        return value, {}
    if value is None:
        return (), {}
    if type(value) is not dict:
        raise ArgumentError("the arguments must be a JSON object or array")
    if "$args" not in value and "$kwargs" not in value:
        return (), value
    args, kwargs = value.pop("$args", []), value.pop("$kwargs", {})
    if value or type(args) is not list or type(kwargs) is not dict:
        raise ArgumentError('the envelope must hold only "$args", an array, and "$kwargs", an object')
    return args, kwargs


@dataclass(frozen=True)
class _Registered:
    cls: type
    name: str
    dump: Callable[[Any], Any]
    load: Callable[[Any], Any]
    may_block: bool = True


class Codec:
    def __init__(self) -> None:
        self.by_class: dict[type, _Registered] = {}
        self._by_name: dict[str, _Registered] = {}
        self._own_names: set[str] = set()  # The other types have come with sets of tasks.
        self._tagged = json.JSONDecoder(object_hook=self._untag)

    def register(
        self, cls: type, name: str, dump: Callable[[Any], Any], load: Callable[[Any], Any], *, may_block: bool = True
    ) -> None:
        name = plain(name)
        if name in _LOADERS or name in self._own_names:
            raise _two_types(name)
        self._require_free(name, cls)
        if inspect.iscoroutinefunction(dump):
            raise ConfigError(f'the type "{name}": dump must be a plain function, though load may be async')
        self.by_class[cls] = self._by_name[name] = _Registered(cls, name, dump, load, may_block)
        self._own_names.add(name)

    def include(self, other: "Codec") -> None:
        """Takes on all of the other's types, or none. Where both have registered a class, this one's way stands."""
        for name, registered in other._by_name.items():
            self._require_free(name, registered.cls)
        self._by_name = other._by_name | self._by_name
        self.by_class = other.by_class | self.by_class

    def _require_free(self, name: str, cls: type) -> None:
        if name in self._by_name and self._by_name[name].cls is not cls:
            raise _two_types(name)

    def is_registered(self, cls: type) -> bool:
        return bool(self.by_class) and not self.by_class.keys().isdisjoint(cls.__mro__)

    def encode_call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        """A JSON array or object where one will do, else the envelope that holds both."""
        if not kwargs:
            return self.encode(list(args))
        if not args and not any(str(name).startswith("$") for name in kwargs):
            return self.encode(dict(kwargs))
        return self.encode({"$args": list(args), "$kwargs": dict(kwargs)})

    def decode_call(self, text: str) -> tuple[Sequence[Any], dict[str, Any]]:
        return split_call(self.decode(text))

    def tagged(self, value: Any) -> Any:
        """The value in JSON's own types."""
        return self._tag(value, 1)

    def encode(self, value: Any) -> str:
        text = to_json(self._tag(value, 1))
        try:
            size = len(text) if text.isascii() else len(text.encode())
        except UnicodeEncodeError:
            raise ArgumentError("text with a lone surrogate can't be stored; pass it as bytes") from None
        if size > MAX_BYTES:
            raise ArgumentError(f"the value is larger than {MAX_BYTES} bytes as JSON; pass a reference to it instead")
        return text

    def decode(self, text: str) -> Any:
        return _parse(self._tagged if '"$type"' in text else _untagged, text)

    async def adecode(self, text: str) -> Any:
        """Awaits async loaders on this loop, and keeps plain ones off it."""
        value = _parse(_untagged, text)
        return await self._auntag(value) if '"$type"' in text else value

    def loaded(self, value: Any, depth: int = 0) -> Any:
        """The value with each StoredTag in it replaced by what that stands for."""
        if depth > MAX_DEPTH:
            raise ArgumentError(_TOO_DEEP)
        if type(value) is StoredTag:
            return self.decode(to_json(value))
        if type(value) in (list, tuple):
            return type(value)(self.loaded(item, depth + 1) for item in value)
        return {key: self.loaded(item, depth + 1) for key, item in value.items()} if type(value) is dict else value

    def registration(self, value: Any) -> _Registered | None:
        # Unlike type(), __class__ lets a lazy proxy count as what it stands for.
        return next((self.by_class[cls] for cls in value.__class__.__mro__ if cls in self.by_class), None)

    def _tag(self, value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise ArgumentError(_TOO_DEEP)
        cls = type(value)
        if cls is str or cls is bool or value is None or (cls is int and abs(value) < _LARGEST_PLAIN_INT):
            return value
        if cls is list:
            return [self._tag(item, depth + 1) for item in value]
        if cls is float:
            if not math.isfinite(value):
                raise ArgumentError("a float that is not finite can't be stored: JSON has no NaN or infinity")
            return value
        if cls is dict:
            for key in value:
                if type(key) is not str:
                    raise ArgumentError(f"dictionary keys must be str, not {type(key).__name__}")
            if "$type" not in value:
                return {key: self._tag(item, depth + 1) for key, item in value.items()}
        if cls is StoredTag:
            return {key: self._tag(item, depth + 1) for key, item in value.items()}
        if cls in _DUMPERS:
            name, dump = _DUMPERS[cls]
        elif registered := self.registration(value):
            name, dump = registered.name, registered.dump
        elif isinstance(value, PlainInt):
            return int(value)
        elif cls is _LOCAL_PATH:
            name, dump = "pysqlq.path", str
        else:
            can_be_typed = (
                isinstance(value, Enum | PurePath) or hasattr(cls, "__pydantic_validator__") or is_record(cls)
            )
            remedy = "annotate the task with its exact class, convert it" if can_be_typed else "convert it"
            raise ArgumentError(f"a {cls.__qualname__} can't be stored; {remedy}, or see Client.register_type")
        stored = dump(value)
        if stored is None:
            raise ArgumentError(f"this {name} has no id yet; save it first")
        return {"$type": name, "value": self._tag(stored, depth + 1)}

    def _untag(self, tagged: dict[str, Any]) -> Any:
        if "$type" not in tagged:
            return tagged
        name, value = _read_tag(tagged)
        if name in _LOADERS:
            return _load_built_in(name, value)
        with suppress(LookupError):
            record = self._loader(name)(value)
            if inspect.iscoroutine(record) and would_block_its_loop():
                record.close()
                raise PysqlqError(f"a {name} has an async loader, so plain code on the event loop can't load it")
            return _found(name, wait_for(record) if inspect.iscoroutine(record) else record)
        return _found(name, None)

    async def _auntag(self, stored: Any) -> Any:
        if type(stored) is list:
            return [await self._auntag(item) for item in stored]
        if type(stored) is not dict:
            return stored
        tagged = {key: await self._auntag(item) for key, item in stored.items()}
        if "$type" not in tagged:
            return tagged
        name, value = _read_tag(tagged)
        if name in _LOADERS:
            return _load_built_in(name, value)
        load = self._loader(name)
        with suppress(LookupError):
            may_block = self._by_name[name].may_block and not inspect.iscoroutinefunction(load)
            record = await asyncio.to_thread(load, value) if may_block else load(value)
            return _found(name, await record if inspect.iscoroutine(record) else record)
        return _found(name, None)

    def _loader(self, name: str) -> Callable[[Any], Any]:
        if name not in self._by_name:
            raise UnfitArguments(f'the type tag "{name:.100}" is not registered in this application')
        return self._by_name[name].load


def _two_types(name: str) -> ConfigError:
    return ConfigError(f'two types are registered as "{name}"; give one of them name=')


def _parse(decoder: json.JSONDecoder, text: str) -> Any:
    try:
        # For a job's few arguments, decode would spend longer on the white space around them than on parsing.
        value, end = decoder.raw_decode(text := text.strip(" \t\n\r"))
        if end < len(text):
            raise json.JSONDecodeError("Extra data", text, end)
        return value
    except json.JSONDecodeError as error:
        raise ArgumentError(f"the stored value is not valid JSON: {error}") from None


def _read_tag(tagged: dict[str, Any]) -> tuple[str, Any]:
    if not isinstance(tagged["$type"], str) or tagged.keys() != {"$type", "value"}:
        raise ArgumentError('a damaged type tag: it must hold only "$type", a name, and "value"')
    return tagged["$type"], tagged["value"]


def _load_built_in(name: str, value: Any) -> Any:
    # The error is logged, so it neither quotes the value nor chains an exception that may.
    with suppress(Exception):
        return _LOADERS[name](value)
    raise ArgumentError(f"a damaged type tag: its value is not a valid {name}")


def _found(name: str, record: Any) -> Any:
    if record is None:
        raise RecordGone(f"the {name} that was stored by its id no longer exists")
    return record
