"""Finds the shape that an annotation gives a value.

Enums, paths, dataclasses and pydantic's classes have one, and so do the containers and unions that hold them.
Inside a dataclass, so does every other type that JSON lacks, as it does inside a model.
"""

import functools
import operator
from collections import abc
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Final, Literal, NewType, Union, get_args, get_origin
from uuid import UUID

from pysqlq.codec import Codec, is_record
from pysqlq.tasks.dataclass_shape import DataclassChoice, DataclassShape
from pysqlq.tasks.shapes import (
    AS_IT_IS,
    DICTS,
    DictShape,
    EnumShape,
    ItemsShape,
    KeyShape,
    ModelsShape,
    PathShape,
    Shape,
    UnionShape,
    UntaggedShape,
)

_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)
_SETS = {set: set, frozenset: frozenset, abc.Set: frozenset, abc.MutableSet: set}
_TAGGED = (datetime, date, timedelta, Decimal, UUID, bytes)


@dataclass(frozen=True)
class ShapeReader:
    codec: Codec
    is_in_field: bool = False
    # In a union such as `str | Path`, only its type tag can say which of the two a value was.
    keeps_tags: bool = False
    # A named type or a dataclass may refer to itself.
    aliases: tuple[Any, ...] = ()
    dataclasses: list[DataclassShape] = field(default_factory=list)

    def read(self, annotation: Any, *, takes_none: bool = False) -> Shape:
        try:
            return self._shape(annotation | None if takes_none else annotation)
        except Exception:  # An annotation need not be a type at all.
            return AS_IT_IS

    def _shape(self, annotation: Any) -> Shape:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin in (Annotated, Final):
            return self._shape(arguments[0])
        if isinstance(annotation, NewType):
            return self._shape(annotation.__supertype__)
        named = origin or annotation
        if type(named).__name__ == "TypeAliasType":
            if named in self.aliases:
                return AS_IT_IS
            inside = replace(self, aliases=(*self.aliases, named))
            return inside._shape(named.__value__[arguments] if origin else named.__value__)
        if origin is Literal:
            return self._shape(functools.reduce(operator.or_, map(type, arguments)))
        if origin in (Union, UnionType):
            return self._union(arguments)
        if named in (*_LISTS, *_SETS, *DICTS, tuple):
            return self._container(named, arguments)
        return self._class(named, annotation) if isinstance(named, type) else AS_IT_IS

    def _class(self, cls: type, annotation: Any) -> Shape:
        if issubclass(cls, Enum):
            return EnumShape((cls,), self.codec) if cls.__members__ else AS_IT_IS
        if hasattr(cls, "__pydantic_core_schema__"):
            return AS_IT_IS if cls.__qualname__ == "BaseModel" else ModelsShape((annotation,), self.codec)
        if self.codec.is_registered(cls):
            return AS_IT_IS
        if is_record(cls):
            return self._dataclass(annotation)
        if issubclass(cls, PurePath) and not self.keeps_tags:
            return PathShape((cls,), self.codec)
        return UntaggedShape((cls,), self.codec) if cls in _TAGGED and self._drops_tags else AS_IT_IS

    @property
    def _drops_tags(self) -> bool:
        return self.is_in_field and not self.keeps_tags

    def _dataclass(self, annotation: Any) -> Shape:
        for known in self.dataclasses:
            if known.annotation == annotation:
                return known
        inside = ShapeReader(self.codec, is_in_field=True, dataclasses=self.dataclasses)
        self.dataclasses.append(shape := DataclassShape(annotation, self.codec, inside.read))
        return shape

    def _container(self, cls: Any, arguments: tuple[Any, ...]) -> Shape:
        parts = [self._shape(argument) for argument in arguments if argument is not ...]
        is_plain = all(part is AS_IT_IS for part in parts)
        if cls in _SETS and (self.is_in_field or not is_plain):
            return ItemsShape(_SETS[cls], parts or [AS_IT_IS], repeats=True)
        if cls is tuple and (self._drops_tags or not is_plain):
            return ItemsShape(tuple, parts or [AS_IT_IS], repeats=... in arguments or not parts)
        if cls in DICTS and arguments:
            if arguments[0] in (int, UUID) and (self.is_in_field or not is_plain):
                return DictShape(KeyShape(arguments[0]), parts[1])
            keys = replace(self, keeps_tags=False)._shape(arguments[0])  # A key can't have a tag.
            return AS_IT_IS if is_plain and keys is AS_IT_IS else DictShape(keys, parts[1])
        return AS_IT_IS if is_plain else ItemsShape(None, parts, repeats=True)

    def _union(self, members: tuple[Any, ...]) -> Shape:
        parts = [self._shape(member) for member in members]
        rest = [member for member, part in zip(members, parts, strict=True) if part is AS_IT_IS]
        written_alike = sum(isinstance(part, PathShape | UntaggedShape) for part in parts) > 1
        if not self.keeps_tags and (written_alike or any(member is not NoneType for member in rest)):
            return replace(self, keeps_tags=True)._union(members)
        shapes = [part for part in parts if part is not AS_IT_IS and not isinstance(part, ModelsShape | DataclassShape)]
        # Dataclasses go before models, which would take their dictionaries and ignore what they don't know.
        if choices := [part for part in parts if isinstance(part, DataclassShape)]:
            shapes.append(DataclassChoice(choices) if len(choices) > 1 else choices[0])
        if models := tuple(each for part in parts if isinstance(part, ModelsShape) for each in part.annotations):
            shapes.append(ModelsShape(models, self.codec))
        return UnionShape(shapes, rest) if shapes else AS_IT_IS
