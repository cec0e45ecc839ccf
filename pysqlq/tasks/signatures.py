"""Reads a callable's parameters without needing its annotations to resolve."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        # By default the annotations are evaluated, which fails for a name that is imported only for type checkers.
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
else:
    signature_of = inspect.signature


def position_of(name: str, signature: inspect.Signature) -> int | None:
    """From 0, or None for a parameter that takes no single argument by position."""
    positional = [
        p.name for p in signature.parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
    ]
    return positional.index(name) if name in positional else None
