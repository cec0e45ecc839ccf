"""When to start and end the spare workers in which suspects run, so that the ordinary workers keep claiming."""

import dataclasses
from collections.abc import Collection

from pysqlq.config import WorkerSettings
from pysqlq.runtime.supervisor.restart_policy import RestartPolicy

# A suspect may run for hours, and must not hold up the others. But it may also be a job that exhausts the memory.
_MOST_SPARES = 4
# A suspect's place at a gate is reserved only for a few seconds at a time.
_LONGEST_POLL = 0.25


class Spares:
    """The spares of one sort of worker."""

    def __init__(self, duty: WorkerSettings) -> None:
        self._duty = duty
        own_duty = dataclasses.replace(duty, read_ahead=0, polling_interval=min(duty.polling_interval, _LONGEST_POLL))
        self.policies = [RestartPolicy(own_duty, is_spare=True) for _ in range(max(_MOST_SPARES, duty.processes))]

    def adjust(self, duties_with_suspects: Collection[object]) -> RestartPolicy | None:
        """Ends the spares that are not needed, and gives the policy of one to start, if any."""
        empty = [policy.child for policy in self.policies if policy.child and not policy.child.shared.held]
        if self._duty not in duties_with_suspects:
            for child in empty:
                child.shared.retiring = 1
            return None
        vacant = [policy for policy in self.policies if policy.child is None]
        return vacant[0] if vacant and not empty and vacant[0].is_due() else None
