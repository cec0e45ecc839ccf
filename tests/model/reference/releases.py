"""Which release's limit is in force for the task "limited"."""

from dataclasses import dataclass, field

AWAITED_SECONDS = 1800


@dataclass
class Releases:
    limit: int | None = None
    in_force: str | None = None  # This is the fingerprint of the release that the limit is from.
    changes: int = 0  # It counts how often a declaration has been put in force.
    limits: dict = field(default_factory=dict)  # By fingerprint, in the order first seen.
    awaited_until: dict = field(default_factory=dict)
    supervisors: dict = field(default_factory=dict)  # The fingerprint that each carries.

    def publish(self, now, fingerprint="", limit=None, starting=False):
        """Without a limit, it is a publish of other rules."""
        if not starting and not self.supervisors:
            self.awaited_until.clear()
        if limit:
            self.limits[fingerprint] = limit
            self.awaited_until[fingerprint] = now + AWAITED_SECONDS
            self.in_force = None if self.in_force == fingerprint else self.in_force
        self.choose(now)
        self.awaited_until.pop("", None)

    def choose(self, now):
        carried = [name for name in self.limits if name in self.supervisors.values()]
        self.awaited_until = {
            name: until
            for name, until in self.awaited_until.items()
            if until >= now and self.limits[name] not in [self.limits[each] for each in carried]
        }
        counting = [name for name in self.limits if name in carried or name in self.awaited_until]
        if counting:
            newest = sorted(counting, key=bool)[-1]  # A publish with no fingerprint is older than any release.
            self.changes += newest != self.in_force
            self.in_force, self.limit = newest, self.limits[newest]
