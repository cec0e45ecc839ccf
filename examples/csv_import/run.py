"""Makes a file of 5,000 rows, imports it, and shows the progress. It uses SQLite unless PYSQLQ_DATABASE_URL is set."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from importer import client, start_import

with tempfile.TemporaryDirectory() as folder:
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    os.environ.setdefault("PYSQLQ_DATABASE_URL", f"sqlite:///{folder}/jobs.db")
    os.chdir(folder)
    Path("people.csv").write_text("email,age\n" + "".join(f"{n}@example.com,{18 + n % 60}\n" for n in range(5000)))

    client.migrate()
    batch = start_import("people.csv", "you@example.com")
    command = ["supervise", "--app", "importer:client", "--exit-on-complete", "--log-level", "warning"]
    with subprocess.Popen([sys.executable, "-m", "pysqlq", *command]) as supervisor:
        shown, is_running = None, True
        while is_running:
            is_running = supervisor.poll() is None
            progress = client.progress(batch.id)
            if progress.finished != shown:
                print(f"{progress.finished} of {progress.total} parts", flush=True)
                shown = progress.finished
            time.sleep(0.05)
    print(f"The {progress.name} has {progress.state}.")
    sys.exit(supervisor.returncode)
