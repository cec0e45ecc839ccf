"""The signals that ask a process to stop."""

import signal
from collections.abc import Callable
from typing import Any

Handler = Callable[[int, Any], object] | signal.Handlers

_ours: list[Handler] = [signal.SIG_DFL]


def on_stop(handler: Handler, *others: int) -> None:
    """Handles TERM, INT and the others. HUP is left alone under nohup, or if the application has its own use for it."""
    has_hang_up = signal.getsignal(signal.SIGHUP) in _ours
    for number in (signal.SIGTERM, signal.SIGINT, *others, *[signal.SIGHUP] * has_hang_up):
        signal.signal(number, handler)
    _ours.append(handler)
