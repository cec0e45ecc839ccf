"""Imports a CSV file in parts, as one batch, and mails the user once at the end."""

import csv
import itertools
import json
from pathlib import Path

from pysqlq import Batch, Client

ROWS_PER_JOB = 100

client = Client()


@client.task(retry_on=OSError)  # A bad row fails its part at once, since another attempt would not mend it.
def import_part(path: str, start: int) -> None:
    with open(path, newline="", encoding="utf-8-sig") as file:
        rows = csv.DictReader(file)
        part = [
            {"email": row["email"], "age": int(row["age"])}
            for row in itertools.islice(rows, start, start + ROWS_PER_JOB)
        ]
    # This stands in for your database. A job may run twice, so it replaces its earlier work.
    Path("imported").mkdir(exist_ok=True)
    Path(f"imported/{start}.json").write_text(json.dumps(part))


@client.task
def send_mail(to: str, text: str) -> None:
    print(f"Mail to {to}: {text}", flush=True)


def start_import(path: str, user: str) -> Batch:
    with open(path, newline="", encoding="utf-8-sig") as file:
        rows = sum(1 for _ in csv.DictReader(file))
    with client.batch(
        f"import of {path}",
        on_success=send_mail.job(user, f"all {rows} rows of {path} are imported"),
        on_failure=send_mail.job(user, f"some rows of {path} could not be imported"),
    ) as batch:
        batch.add(import_part.job(path, start) for start in range(0, rows, ROWS_PER_JOB))
    return batch
