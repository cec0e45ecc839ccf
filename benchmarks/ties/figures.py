"""The sizes and labels that these measurements share."""

import os

SCALE = float(os.environ.get("BENCH_SCALE", "1"))  # A small fraction makes a quick trial.
SMALL_BATCH = 10


def scaled(size):
    return max(2, round(size * SCALE))


def beside_plain(name, unit, rate, plain):
    return {"plain, jobs/s": plain, f"{name}, {unit}s/s": rate, f"{name}, % of plain": 100 * rate / plain}
