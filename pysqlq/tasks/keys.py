"""A value as the text of a key. Stored keys outlive a release, so no value's text may change."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pysqlq.codec import Codec
from pysqlq.values.plain import plain

_MAX_KEY_BYTES = 512
_READABLE_LENGTH = 40  # With its digest, such a key fits in 255 bytes.


def storable_key(codec: Codec, value: Any, prefix: str = "") -> str:
    """A key that the database could not hold is replaced by its digest."""
    key = key_text(codec, value)
    data = key.encode(errors="surrogatepass")
    if not 0 < len(prefix.encode()) + len(data) <= _MAX_KEY_BYTES or not key.isprintable():
        key = hashlib.sha256(data).hexdigest()
    return prefix + key


def key_text(codec: Codec, value: Any) -> str:
    """7 and "7" agree, and a registered model gives its type and id."""
    if isinstance(value, str):
        return str(plain(value))
    if type(value) is int and int not in codec.by_class:
        return str(value)
    if isinstance(value, tuple | list):
        joined = "/".join(key_text(codec, part) for part in value)
        if joined.count("/") < len(value) or not _has_slash(codec, value):
            return joined
        # A tuple without a slash could spell any escape, but none spells a digest by chance.
        digest = hashlib.sha256(json.dumps(_parts(codec, value)).encode()).hexdigest()
        return f"{joined[:_READABLE_LENGTH]}#{digest[:32]}"
    if registered := codec.registration(value):
        return f"{registered.name}:{key_text(codec, registered.dump(value))}"
    if isinstance(value, Enum):
        return key_text(codec, value.value)
    if serializer := getattr(type(value), "__pydantic_serializer__", None):
        return key_text(codec, serializer.to_python(value, mode="json"))
    value = plain(value)
    if type(value) in (int, UUID, Decimal, date) or isinstance(value, PurePath):
        return str(value)
    parts = _field_keys(codec, value) if is_dataclass(type(value)) else codec.tagged(value)
    return json.dumps(parts, sort_keys=True, separators=(",", ":"))


def _field_keys(codec: Codec, value: Any) -> Any:
    """Equal dataclasses give the same, in whatever order their sets and dictionaries are."""
    if is_dataclass(value) and not codec.registration(value):
        value = {each.name: getattr(value, each.name, None) for each in fields(value) if each.compare}
    if type(value) is dict:
        return {key_text(codec, key): _field_keys(codec, item) for key, item in value.items()}
    if type(value) in (set, frozenset):
        return sorted(key_text(codec, item) for item in value)
    if type(value) in (list, tuple):
        return [_field_keys(codec, item) for item in value]
    return None if value is None else key_text(codec, value)


def _has_slash(codec: Codec, value: Any) -> bool:
    """Whether a part has a slash of its own, as against one that joins parts or lies inside quotes."""
    if isinstance(value, str):
        return "/" in plain(value)
    if isinstance(value, tuple | list):
        return any(_has_slash(codec, part) for part in value)
    if registered := codec.registration(value):
        return _has_slash(codec, registered.dump(value))
    return isinstance(value, PurePath) and "/" in str(value)


def _parts(codec: Codec, value: Any) -> Any:
    return [_parts(codec, part) for part in value] if isinstance(value, tuple | list) else key_text(codec, value)
