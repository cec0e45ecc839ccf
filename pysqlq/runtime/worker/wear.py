"""Whether a worker has run so many jobs, or grown so large, that a fresh one should replace it."""

import resource
import sys
from pathlib import Path

from pysqlq.config import WorkerSettings


def peak_megabytes() -> float:
    if sys.platform == "linux":  # Here getrusage also counts the peak of the process that started this one.
        return int(Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def is_worn(duty: WorkerSettings, started_jobs: int, *, check_memory: bool) -> bool:
    if duty.max_jobs and started_jobs >= duty.max_jobs:
        return True
    return bool(check_memory and duty.max_memory and peak_megabytes() >= duty.max_memory)
