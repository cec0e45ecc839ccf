"""Measures this checkout and the last release back to back, each on a fresh database with its own schema and driver.

A ratio is this checkout's rate divided by the release's, so above 1 is faster.
"""

import argparse
import compileall
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.paired.side import KINDS
from tests.support.manual import PROJECT
from tests.support.releases import LAST_RELEASE, unpack_release

PLAIN_JOBS = {"postgres": 40_000, "sqlite": 40_000, "mariadb": 20_000}


def parse(words):
    parser = argparse.ArgumentParser(prog="python -m benchmarks paired", description=__doc__)
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--databases", nargs="+", choices=PLAIN_JOBS, default=list(PLAIN_JOBS))
    parser.add_argument("--size", type=int, help="plain jobs in a drain, of which each other kind has a fixed share")
    return parser.parse_args(words)


def measure(bench, root, database, kind, size):
    with bench.fresh(database) as (db, folder):
        command = [sys.executable, "-m", "benchmarks.paired.side", kind, str(size), database, db.url, folder]
        return float(subprocess.check_output(command, cwd=root, env=os.environ | {"PYTHONPATH": str(root)}))


def pairs_of_rates(bench, release, database, kind, arguments):
    """Each goes first in every other pair, so that a drift in the machine's speed favours neither."""
    size = arguments.size or PLAIN_JOBS[database]
    for order in itertools.islice(itertools.cycle([(release, PROJECT), (PROJECT, release)]), arguments.pairs):
        rates = {root: measure(bench, root, database, kind, size) for root in order}
        print(f"  {kind}: {database}: {rates[release]:.0f} and {rates[PROJECT]:.0f} jobs/s", file=sys.stderr)
        yield rates[release], rates[PROJECT]


def row(kind, database, pairs):
    before, after = (statistics.median(rates) for rates in zip(*pairs, strict=True))
    ratios = [new / old for old, new in pairs]
    ratio = f"{statistics.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f}"
    return f"| {kind} | {database} | {before:,.0f} | {after:,.0f} | {ratio} |"


def main(words):
    arguments = parse(words)
    with tempfile.TemporaryDirectory(prefix="pysqlq-bench-") as folder, closing(Bench()) as bench:
        unpack_release(LAST_RELEASE, release := Path(folder) / "release")
        compileall.compile_dir(release, quiet=1)
        (release / "benchmarks").symlink_to(PROJECT / "benchmarks")  # Both are measured by the same code.
        print(f"| kind | database | {LAST_RELEASE}, jobs/s | this checkout, jobs/s | median ratio | range |")
        print("| --- " * 6 + "|")
        for database, kind in itertools.product(arguments.databases, arguments.kinds):
            print(row(kind, database, list(pairs_of_rates(bench, release, database, kind, arguments))), flush=True)
