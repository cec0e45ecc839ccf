"""Tracebacks as text. Jobs tend to fail together at one spot, and formatting it costs far more than a short job."""

import traceback
from types import CodeType

_MOST_STACKS = 256
_formatted: dict[tuple[tuple[str, CodeType, int], ...], list[str]] = {}


def format_error(error: BaseException) -> list[str]:
    """Gives what traceback.format_exception does."""
    try:
        # A NameError's hint depends on its frame's variables.
        if error.__cause__ or error.__context__ or isinstance(error, BaseExceptionGroup | NameError):
            return traceback.format_exception(error)
        return _format_stack(error) + traceback.format_exception_only(error)
    except Exception:  # Formatting can fail, as it does for a SyntaxError with odd fields.
        return traceback.format_tb(error.__traceback__)


def _format_stack(error: BaseException) -> list[str]:
    entries, entry = [], error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        entries.append((code.co_filename, code, entry.tb_lasti))
        entry = entry.tb_next
    stack = tuple(entries)
    if (lines := _formatted.get(stack)) is None:
        if len(_formatted) >= _MOST_STACKS:
            _formatted.clear()
        frames = traceback.format_tb(error.__traceback__)
        lines = _formatted[stack] = ["Traceback (most recent call last):\n", *frames] if frames else []
    return lines
