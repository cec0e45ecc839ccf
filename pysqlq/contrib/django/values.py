"""Stores every value that Django's own backend takes, including those that JSON has no form for."""

import copy
import math
import re
from typing import Any

from pysqlq.codec import plain
from pysqlq.contrib.django.queue import codec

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
codec.register(_AnyKeys, "django.dict", lambda value: list(map(list, value.items())), dict)
codec.register(_NotFinite, "django.float", repr, float)
codec.register(
    _NotUnicode,
    "django.str",
    lambda text: text.encode(errors="surrogatepass"),
    lambda stored: stored.decode(errors="surrogatepass"),
)
