"""Tracebacks as text. Jobs tend to fail together at one place, and formatting it costs far more than a short job."""

import traceback
from types import CodeType

_MOST_PLACES = 256
_formatted: dict[tuple[tuple[str, CodeType, int], ...], list[str]] = {}


def format_error(error: BaseException) -> list[str]:
    """Gives what traceback.format_exception does."""
    try:
        # A NameError's hint depends on its frame's variables.
        if error.__cause__ or error.__context__ or isinstance(error, BaseExceptionGroup | NameError):
            return traceback.format_exception(error)
        return _format_place(error) + traceback.format_exception_only(error)
    except Exception:  # Formatting can fail, as it does for a SyntaxError with odd fields.
        return traceback.format_tb(error.__traceback__)


def _format_place(error: BaseException) -> list[str]:
    steps, step = [], error.__traceback__
    while step:
        code = step.tb_frame.f_code
        steps.append((code.co_filename, code, step.tb_lasti))
        step = step.tb_next
    place = tuple(steps)
    if (lines := _formatted.get(place)) is None:
        if len(_formatted) >= _MOST_PLACES:
            _formatted.clear()
        frames = traceback.format_tb(error.__traceback__)
        lines = _formatted[place] = ["Traceback (most recent call last):\n", *frames] if frames else []
    return lines
