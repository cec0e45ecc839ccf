"""make bench. Runs each measurement once per round, so that slow spells fall on all alike, and prints medians."""

import argparse
import re
import statistics
import sys
from collections import defaultdict
from contextlib import closing

from benchmarks import (
    applications,
    chart,
    controls,
    copying,
    day,
    enqueueing,
    features,
    incident,
    kinds,
    long_jobs,
    peers,
    snapshots,
    soak,
    ties,
    upgrade,
    workloads,
)
from benchmarks.bench import Bench
from benchmarks.paired import pairs

SUITES = {
    "peers": peers,
    "day": day,
    "kinds": kinds,
    "ties": ties,
    "long": long_jobs,
    "applications": applications,
    "enqueueing": enqueueing,
    "features": features,
    "workloads": workloads,
    "incident": incident,
    "snapshots": snapshots,
    "soak": soak,
    "upgrade": upgrade,
    "controls": controls,
    "copy": copying,
}

if sys.argv[1:2] == ["paired"]:  # It has options and a table of its own.
    pairs.main(sys.argv[2:])
    sys.exit()

parser = argparse.ArgumentParser(description=__doc__, epilog="To compare with the last release, see: paired --help")
parser.add_argument("suites", nargs="*", default=["peers", "kinds", "ties", "long"], help=f"any of {', '.join(SUITES)}")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--only", default="", help='a pattern for "measurement database contender", such as "drain sqlite"')
parser.add_argument("--chart", metavar="FILE", help="draw the drain rates")
arguments = parser.parse_args()

results = defaultdict(list)
with closing(Bench()) as bench:
    for _ in range(arguments.rounds):
        for name, kind, contender, measure in (
            each for suite in arguments.suites for each in SUITES[suite].measurements()
        ):
            if re.search(arguments.only, f"{name} {kind} {contender}"):
                with bench.fresh(kind) as (db, folder):
                    for label, value in measure(db, folder).items():
                        results[label, kind, contender].append(value)
                        print(f"  {label}: {kind}, {contender}: {value:.4g}", file=sys.stderr)


def rounded(value):
    return f"{float(f'{value:.3g}'):,g}"


print("| measure | database | queue | median | range |\n| --- | --- | --- | --- | --- |")
for (label, kind, contender), values in results.items():
    spread = f"{rounded(min(values))} to {rounded(max(values))}"
    print(f"| {label} | {kind} | {contender} | {rounded(statistics.median(values))} | {spread} |")
if arguments.chart:
    drains = {key[1:]: statistics.median(values) for key, values in results.items() if key[0] == "drain, jobs/s"}
    chart.draw(drains, arguments.chart)
