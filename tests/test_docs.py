"""The docs stay true: their examples run, their links lead somewhere, and every setting is in them."""

import json
import re
import sys
from pathlib import Path

import pytest

from pysqlq import Client
from pysqlq.config import DispatcherSettings, RecurringEntry, Settings, WorkerSettings, load_settings
from pysqlq.config.settings import checks_of
from pysqlq.schedule import Schedule
from tests.support.manual import MANUAL, PROJECT, blocks

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
RUNNABLE = ["python", "limits", "recurring", "batches", "long-jobs"]
if MANUAL == PROJECT:  # The last release's manual lacks this page.
    RUNNABLE.append("growing")


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in RUNNABLE)])
def test_the_python_examples_run(local_site, page):
    local_site.write("page.py", "\n".join([*blocks(page, "python"), "client.work_off(future=True)"]))
    run = local_site.launch([sys.executable, "page.py"])
    assert run.wait() == 0, run.log


@pytest.mark.parametrize("page", ["docs/configuration.md", "docs/recurring.md"])
def test_the_configuration_examples_load(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    Path("pysqlq.toml").write_text(*blocks(page, "toml"))
    assert load_settings({}) != Settings()


def test_the_sql_examples_run(db):
    on_servers, on_sqlite = blocks("docs/sql.md", "sql")[0].split("\n\n")
    db.link.run_script(on_sqlite if db.dialect == "sqlite" else on_servers)
    db.store.enqueue_all(*blocks("docs/sql.md", "json"))
    assert db.counts() == {"scheduled": 1, "ready": 2}


def test_the_sql_examples_of_long_jobs_run(db):
    page, worker = "docs/long-jobs.md", db.worker()
    entries = json.loads(*blocks(page, "json"))
    ids = db.enqueue_many(len(entries))
    worker.claim()
    statement = blocks(page, "sql")[0].splitlines()[["postgres", "mysql", "sqlite"].index(db.dialect)]
    db.link.run_script(statement.replace("42", str(ids[-1])))
    answers = worker.save_all([entry | {"id": job_id} for entry, job_id in zip(entries, ids, strict=True)])
    assert [each[:2] for each in answers] == [("done", None), ("done", None), ("waiting", None), ("done", '"pro"')]


def test_the_pytest_examples_pass(local_site):
    (local_site.folder / "pysqlq.toml").unlink()
    local_site.run("init")
    for number, block in enumerate(examples := blocks("docs/testing.md", "python")):
        local_site.write(f"test_page{number}.py", block)
    run = local_site.launch([sys.executable, "-m", "pytest", "-q", "-p", "no:django"])
    assert run.wait() == 0 and f"{len(examples)} passed" in run.log, run.log


def test_what_the_examples_import_exists():
    """Some are only fragments. Django's names need a project, and are imported by its example."""
    code = "".join(block for page in (MANUAL / "docs").glob("*.md") for block in blocks(page, "python"))
    imports = re.findall(r"^from pysqlq(?!\.contrib\.django).*", code, re.MULTILINE)
    assert len(imports) > 5
    exec("\n".join(imports), {})


def test_the_demo_runs(local_site):
    run = local_site.launch([sys.executable, MANUAL / "examples/demo/run.py"])
    assert run.wait() == 0 and "finished" in run.log, run.log


def test_the_csv_import_shows_progress_and_mails_once(site):
    (site.folder / "pysqlq.toml").unlink()
    run = site.launch([sys.executable, MANUAL / "examples/csv_import/run.py"])
    assert run.wait() == 0, run.log
    assert (run.log.count("Mail to"), run.log.count("all 5000 rows"), run.log.count("\n50 of 50 parts")) == (1, 1, 1), (
        run.log
    )


def test_the_example_schedules_tick():
    table = (MANUAL / "docs/recurring.md").read_text().partition("| form |")[2].partition("\n\n")[0]
    assert [text for text in re.findall("`(.+?)`", table) if Schedule(text).after(0) > 0][20:]


def test_every_setting_is_documented():
    text = "".join((PROJECT / "docs" / page).read_text() for page in ("configuration.md", "recurring.md"))
    names = [name for cls in (Settings, WorkerSettings, DispatcherSettings, RecurringEntry) for name in checks_of(cls)]
    assert [name for name in names if f"`{name}`" not in text] == []


def test_every_public_name_of_a_client_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    public = [name for name in dir(Client()) if not name.startswith("_")]
    assert "enqueue" in public
    assert [name for name in public if not re.search(rf"client\.{name}\b|`{name}[`(]", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]
