"""Other releases of pysqlq, each in a folder that a process finds first on its path."""

import re
import shutil
import subprocess
import sys

from tests.support import commands
from tests.support.manual import PROJECT

FIRST_RELEASE, LAST_RELEASE = "0.1.0", "0.2.0"
_COMMITS = {"0.1.0": "ce9152f", "0.2.0": "a2d1841"}


def unpack_release(version, folder):
    """Takes a release from the git history, and returns the environment in which commands run it."""
    folder.mkdir(parents=True, exist_ok=True)
    command = ["git", "archive", _COMMITS[version], "pysqlq", "sql", "migrations", "tests/__init__.py", "tests/support"]
    archive = subprocess.check_output(command, cwd=PROJECT)
    subprocess.run(["tar", "x"], cwd=folder, input=archive, check=True)
    environment = {"PYTHONPATH": str(folder)}
    command = [sys.executable, "-m", "pysqlq", "--version"]
    assert subprocess.check_output(command, cwd=folder.parent, env=environment, text=True).split()[-1] == version
    commands.earlier_releases.add(str(folder))
    return environment


class MadeUpRelease:
    """A copy of this release under a later number, for a test to change."""

    def __init__(self, folder, dialect, version="99.0"):
        self.folder = folder
        self.dialect = dialect
        self.environment = {"PYTHONPATH": str(folder)}
        for part in ("pysqlq", "sql", "migrations"):
            shutil.copytree(PROJECT / part, folder / part)
        (folder / "pysqlq/version.py").write_text(f'__version__ = "{version}"\n')

    def file(self, name):
        (path,) = (self.folder / "sql" / self.dialect).rglob(f"{name}.sql")
        return path

    def edit(self, name, pattern, replacement):
        text, count = re.subn(pattern, replacement, self.file(name).read_text(), count=1, flags=re.DOTALL)
        assert count, f"{name}.sql has no {pattern}"
        self.file(name).write_text(text)

    def add_migration_step(self, script):
        folder = self.folder / "migrations" / self.dialect
        (folder / f"{len(list(folder.iterdir())):03}_made_up.sql").write_text(script)

    def add_column(self, tables=r"\w+"):
        """Gives these tables a new column. A fresh install has it first, and an upgraded one has it last."""
        schema = self.file("schema")
        opening = re.compile(rf"^(CREATE TABLE (?:IF NOT EXISTS )?({tables}) \()", re.MULTILINE)
        found = [table for _, table in opening.findall(schema.read_text())]
        schema.write_text(opening.sub(r"\1colour INTEGER DEFAULT 7, ", schema.read_text()))
        self.add_migration_step(
            "".join(f"ALTER TABLE {table} ADD COLUMN colour INTEGER DEFAULT 7;\n" for table in found)
        )

    def add_index(self):
        create = "CREATE INDEX sqlq_jobs_by_task ON sqlq_job_rows (task);\n"
        self.add_migration_step(create)
        if self.dialect == "mysql":
            self.edit("schema", "    KEY to_serve", r"    KEY sqlq_jobs_by_task (task),\n\g<0>")
        else:
            self.edit("schema", "CREATE INDEX", rf"{create}\g<0>")
