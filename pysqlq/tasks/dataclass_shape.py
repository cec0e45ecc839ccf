"""A standard dataclass, stored as an object of its fields and built again by its own constructor."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Literal, get_args, get_origin

from pysqlq.codec import Codec
from pysqlq.errors import ArgumentError
from pysqlq.tasks.hints import field_hints
from pysqlq.tasks.shapes import AS_IT_IS, ClassShape, Misfit, Shape
from pysqlq.tasks.signatures import signature_of
from pysqlq.values.plain import BUILT_IN

_UNSET = object()


@dataclasses.dataclass(frozen=True)
class _Field:
    hint: Any
    shape: Shape
    is_given: bool  # The constructor takes it.
    is_required: bool
    is_init_var: bool

    def resembles(self, stored: Any) -> bool:
        if get_origin(self.hint) is Literal:
            return stored in map(self.shape.dump, get_args(self.hint))
        if self.hint in (str, int, bool, float):
            return type(stored) is self.hint or (type(stored), self.hint) == (int, float)
        return self.shape.resembles(stored)


class DataclassShape(ClassShape):
    def __init__(self, annotation: Any, codec: Codec, read: Callable[..., Shape]) -> None:
        super().__init__((get_origin(annotation) or annotation,), codec)
        self.annotation = annotation
        self._read = read

    @functools.cached_property
    def _fields(self) -> dict[str, _Field]:
        """They are read on first use, since one may lead back to this class."""
        cls: Any = self.classes[0]
        kept, taken, found = {each.name for each in dataclasses.fields(cls)}, signature_of(cls.__init__).parameters, {}
        takes_any = any(each.kind is each.VAR_KEYWORD for each in taken.values())
        for name, hint in field_hints(self.annotation).items():
            field, parameter = cls.__dataclass_fields__[name], taken.get(name)
            if name in kept or parameter:  # The rest are ClassVars.
                shape = self._read(hint, takes_none=field.default is None)
                is_required = parameter is not None and parameter.default is parameter.empty
                is_given = parameter is not None or (takes_any and field.init)
                found[name] = _Field(hint, shape, is_given, is_required, is_init_var=name not in kept)
        return found

    def _dump(self, value: Any) -> Any:
        stored = {}
        for name, field in self._fields.items():
            # An InitVar's default is an attribute of the class, and says nothing of what this instance was given.
            is_kept = not field.is_init_var or name in getattr(value, "__dict__", ())
            if not is_kept or (given := getattr(value, name, _UNSET)) is _UNSET:
                if field.is_init_var and field.is_required:
                    raise Misfit(f'is a {self._name}, which needs the InitVar "{name}" but does not keep it')
                continue
            try:
                stored[name] = self._dump_field(field, given)
            except Misfit as misfit:
                if field.is_given:  # The constructor may well make any other again, which is checked afterwards.
                    raise Misfit(f'has a field "{name}" that {misfit}') from None
        return stored

    def _dump_field(self, field: _Field, given: Any) -> Any:
        stored = field.shape.dump(given)
        if type(stored) not in BUILT_IN and (stored is given or not field.is_given):
            try:
                self._codec.encode(stored)
            except ArgumentError as error:
                cause = str(error).replace("annotate the task with", "give the field an annotation that resolves to")
                raise Misfit(f"is refused: {cause}") from None
        return stored

    def load(self, stored: Any) -> Any:
        return stored if self._codec.is_registered(type(stored)) else super().load(stored)

    def _load(self, stored: Any) -> Any:
        if fault := self._fault_in_keys(stored):
            raise Misfit(f"is not a valid {self._name} ({fault})")
        values = {}
        for name, item in stored.items():
            try:
                # The constructor gets copies, so that it can't change what is about to be stored.
                values[name] = self._fields[name].shape.load(_copied(item))
            except Misfit as misfit:
                raise Misfit(f'has a field "{name}" that {misfit}') from None
        try:
            built = self.classes[0](**{name: item for name, item in values.items() if self._fields[name].is_given})
            for name, item in values.items():
                if not self._fields[name].is_given:
                    object.__setattr__(built, name, item)
        except Exception as error:  # Its message may quote a value.
            raise Misfit(f"is not a valid {self._name} (building it raised {type(error).__name__})") from None
        return built

    def _fault_in_keys(self, stored: Any) -> str | None:
        if type(stored) is not dict:
            return "it is not a dictionary"
        for name in stored:
            if name not in self._fields:
                return f'it has no field "{name!s:.100}"'
        missing = (name for name, field in self._fields.items() if field.is_required and name not in stored)
        return next((f'"{name}" is missing' for name in missing), None)

    def resembles(self, stored: Any) -> bool:
        return isinstance(stored, self.classes) or self._fault_in_keys(stored) is None

    def distance(self, stored: dict[str, Any]) -> tuple[int, int]:
        """How many of the values look wrong for their fields, and how many fields have none. The keys must fit."""
        unlike = sum(not self._fields[name].resembles(item) for name, item in stored.items())
        return unlike, len(self._fields) - len(stored)


class DataclassChoice(Shape):
    """The dataclasses of one union. Only the likeliest is built, as trying each would multiply at every level."""

    def __init__(self, members: list[DataclassShape]) -> None:
        self._members = members

    def dump(self, value: Any) -> Any:
        exact = (member for member in self._members if type(value) in member.classes)
        related = (member for member in self._members if isinstance(value, member.classes))
        return (next(exact, None) or next(related, AS_IT_IS)).dump(value)

    def load(self, stored: Any) -> Any:
        fitting = [member for member in self._members if member.resembles(stored)]
        if fitting and type(stored) is dict:
            return min(fitting, key=lambda member: member.distance(stored)).load(stored)
        misfits = []
        for member in fitting or self._members:
            try:
                return member.load(stored)
            except Misfit as misfit:
                misfits.append(str(misfit))
        raise Misfit(", and ".join(misfits))


def _copied(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_copied, value))
    return {key: _copied(item) for key, item in value.items()} if type(value) is dict else value
