"""An entry in the log of changes."""

from dataclasses import dataclass
from datetime import datetime

KEPT_CHANGES = 10_000


@dataclass(frozen=True)
class Change:
    id: int
    changed_at: datetime
    who: str
    source: str  # This names the program, and where it ran or was called from.
    what: str
    jobs: int | None  # This is None for a change that is not made to jobs.
