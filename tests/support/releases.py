"""Other releases of pysqlq, each in a folder that a process finds first on its path."""

import re
import shutil
import subprocess
import sys

from tests.support.manual import PROJECT

FIRST_RELEASE = "ce9152f"


def install_first_release(folder):
    """Builds 0.1.0 from its commit, and returns the environment in which commands run it."""
    (source := folder / "source").mkdir(parents=True)
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=PROJECT, check=True, stdout=subprocess.PIPE)
    subprocess.run(["tar", "x"], cwd=source, input=archive.stdout, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", folder / "installed", source], check=True)
    environment = {"PYTHONPATH": str(folder / "installed")}
    version = subprocess.check_output([sys.executable, "-m", "pysqlq", "--version"], cwd=folder, env=environment)
    assert version.split()[-1] == b"0.1.0"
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

    def add_step(self, script):
        steps = self.folder / "migrations" / self.dialect
        (steps / f"{len(list(steps.iterdir())):03}_made_up.sql").write_text(script)

    def add_column_everywhere(self):
        """Gives every table a new column. A fresh install has it first, and an upgraded one has it last."""
        schema = self.file("schema")
        opening = re.compile(r"^(CREATE TABLE (?:IF NOT EXISTS )?(\w+) \()", re.MULTILINE)
        tables = [table for _, table in opening.findall(schema.read_text())]
        schema.write_text(opening.sub(r"\1colour INTEGER DEFAULT 7, ", schema.read_text()))
        self.add_step("".join(f"ALTER TABLE {table} ADD COLUMN colour INTEGER DEFAULT 7;\n" for table in tables))

    def add_index(self):
        create = "CREATE INDEX sqlq_jobs_by_task ON sqlq_job_rows (task);\n"
        self.add_step(create)
        if self.dialect == "mysql":
            self.edit("schema", "    KEY to_serve", r"    KEY sqlq_jobs_by_task (task),\n\g<0>")
        else:
            self.edit("schema", "CREATE INDEX", rf"{create}\g<0>")
