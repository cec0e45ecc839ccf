"""make chaos: the full run, on each database."""

import argparse
import contextlib
import io
import sys
import tempfile
from pathlib import Path

from tests.chaos.run import Chaos
from tests.support.database import private_queue

parser = argparse.ArgumentParser()
parser.add_argument("--databases", default="sqlite,postgres,mariadb")
parser.add_argument("--jobs", type=int, default=100_000)
parser.add_argument("--faults", type=int, default=100)
parser.add_argument("--seed", type=int, default=1)
arguments = parser.parse_args()

patience = 600 + arguments.jobs / 400  # In a long run, many of the jobs are left for after the last fault.
failed = False
for kind in arguments.databases.split(","):
    folder = Path(tempfile.mkdtemp(prefix="pysqlq-chaos-"))
    with private_queue(kind, folder) as db, contextlib.redirect_stdout(io.StringIO()):
        evidence = Chaos(db, folder, arguments.seed).run(arguments.jobs, arguments.faults, patience)
    problems = evidence.problems()
    print(
        f"{kind}: {len(set(evidence.committed.values()))} jobs committed, {arguments.faults} faults, "
        f"{len(evidence.reruns())} reruns, {len(evidence.given_up())} failed after three kills, "
        f"{len(evidence.ticks())} ticks, {len(evidence.payments)} transactional writes; "
        f"{len(problems) or 'no'} checks failed; logs in {folder}",
        flush=True,
    )
    for check, found in problems.items():
        print(f"  {check}: {len(found)}, such as {found[:3]}")
    failed |= bool(problems)
sys.exit(failed)
