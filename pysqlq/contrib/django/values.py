"""Stores every value that Django's own backend takes, including those that JSON has no form for."""

import copy
import math
import re
from collections.abc import Callable
from typing import Any

from pysqlq.contrib.django.queue import client
from pysqlq.values.plain import plain

_SURROGATE = re.compile("[\ud800-\udfff]")


# Each of these is a subclass, so that a rule which computes a key sees the value that the task will.
class _AnyKeys(dict[Any, Any]):
    """A dictionary with a key that a JSON object can't have."""


class _NotFinite(float):
    """NaN or an infinity."""


class _NotUnicode(str):
    """Text with a lone surrogate, as in a file name that could not be decoded."""


def storable(value: Any) -> Any:
    """Takes what Django's normalize_json gives. Choices and safe strings become their plain values."""
    if type(value) is list:
        return [storable(item) for item in value]
    if type(value) is dict:
        items = {storable(key): storable(item) for key, item in value.items()}
        return items if all(type(key) is str for key in items) else _AnyKeys(items)
    if type(value) is not value.__class__:  # A copy of a lazy object is the value that it stands for.
        value = copy.copy(value)
    value = plain(value)
    if type(value) is float and not math.isfinite(value):
        return _NotFinite(value)
    if type(value) is str and not value.isascii() and _SURROGATE.search(value):
        return _NotUnicode(value)
    return value


# Each is loaded as the plain type.
_register: Callable[..., None] = client.register_type
_register(_AnyKeys, name="django.dict", dump=lambda value: list(map(list, value.items())), load=dict)
_register(_NotFinite, name="django.float", dump=repr, load=float)
_register(
    _NotUnicode,
    name="django.str",
    dump=lambda text: text.encode(errors="surrogatepass"),
    load=lambda stored: stored.decode(errors="surrogatepass"),
)
