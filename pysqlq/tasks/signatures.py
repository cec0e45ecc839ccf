"""Reads a callable's parameters without needing its annotations to resolve."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

from pysqlq.errors import ConfigError

if sys.version_info >= (3, 14):
    from annotationlib import Format

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        # By default the annotations are evaluated, which fails for a name that is imported only for type checkers.
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
else:
    signature_of = inspect.signature


def require_parameters(what: str, function: Callable[..., Any], *given: str) -> None:
    """Finds at import a callback that could not be called, rather than when it is first needed."""
    try:
        signature = signature_of(function)
    except (TypeError, ValueError):  # Some built-in functions have none.
        return
    try:
        signature.bind(*given)
    except TypeError:
        if not hasattr(function, "__wrapped__"):  # Its decorator may supply the rest.
            takes = ", ".join(signature.parameters)
            raise ConfigError(f"{what} is called with ({', '.join(given)}), but takes ({takes})") from None


def positions_in(signature: inspect.Signature) -> dict[str, int]:
    """The position from 0 of each parameter that takes a single argument by position."""
    kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return {each.name: position for position, each in enumerate(signature.parameters.values()) if each.kind in kinds}


def position_of(name: str, signature: inspect.Signature) -> int | None:
    return positions_in(signature).get(name)
