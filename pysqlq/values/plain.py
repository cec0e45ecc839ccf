"""Values of Python's own types, which every driver and JSON can take as they are."""

import json
from collections.abc import Callable
from enum import Enum
from typing import Any

BUILT_IN = frozenset({str, int, float, bool, type(None)})
_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), check_circular=False)


def plain(value: Any) -> Any:
    """The value of an enum member, or of any other subclass of str, int or float, whatever its str() says."""
    cls = type(value)
    if cls in BUILT_IN or not issubclass(cls, (str, int, float)):
        return value
    if isinstance(value, Enum) and isinstance(value.value, str | int | float):
        return plain(value.value)
    if isinstance(value, str):
        return str.__str__(value)
    return int.__int__(value) if isinstance(value, int) else float.__float__(value)


def _json_writer() -> Callable[[Any], str]:
    """JSONEncoder builds its C encoder anew for each value, which for a small one takes longer than the encoding."""
    try:
        make = json.encoder.c_make_encoder  # type: ignore[attr-defined]
        encode = make(None, _encoder.default, json.encoder.encode_basestring, None, ":", ",", False, False, False)
        encode([], 0)
    except (AttributeError, TypeError):  # That function is not public, so a Python may lack it or change it.
        return _encoder.encode
    return lambda value: "".join(encode(value, 0))


to_json = _json_writer()
