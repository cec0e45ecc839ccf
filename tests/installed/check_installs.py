"""Installs the project outside the checkout, and uses it. Run by name, as it downloads packages."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from pysqlq import Client
from tests.integrations.conftest import ASYNC_DRIVERS, with_driver
from tests.support.database import private_queue, wait_until

PROJECT = Path(__file__).parents[2]
pytestmark = pytest.mark.timeout(900)


def run(*command, folder, status=0, **variables):
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def install(folder, *requirements):
    run(sys.executable, "-m", "venv", "--without-pip", "venv", folder=folder)
    run(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", *requirements, folder=folder)
    return folder / "venv/bin/pysqlq"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, PROJECT, folder=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def pysqlq(request, wheel, tmp_path_factory):
    source = wheel.as_uri() if request.param == "wheel" else f"git+file://localhost{PROJECT}"
    return install(tmp_path_factory.mktemp(request.param), f"pysqlq[postgres,mysql] @ {source}")


def test_an_install_migrates_and_runs_a_job(pysqlq, blank_db, tmp_path):
    run(pysqlq, "init", folder=tmp_path)
    for arguments in (["migrate"], ["enqueue", "hello", '["world"]'], ["supervise", "--exit-on-complete"]):
        output = run(pysqlq, *arguments, "--database", blank_db.url, folder=tmp_path)
    assert "Hello, world!" in output
    assert blank_db.counts() == {"finished": 1}


@pytest.fixture(scope="module")
def fastapi_tools(wheel, tmp_path_factory):
    others = "fastapi httpx pytest aiosqlite asyncpg aiomysql".split()
    ours = f"pysqlq[postgres,mysql,alembic,pydantic] @ {wheel.as_uri()}"
    return install(tmp_path_factory.mktemp("fastapi"), ours, *others).parent


def test_the_fastapi_example_passes_its_own_tests_and_logs_json(fastapi_tools, blank_db, tmp_path):
    shutil.copytree(
        PROJECT / "examples/fastapi_app", folder := tmp_path / "app", ignore=shutil.ignore_patterns("*.db*")
    )
    url = with_driver(blank_db, ASYNC_DRIVERS)

    def tool(name, *arguments):
        return run(fastapi_tools / name, *arguments, folder=folder, DATABASE_URL=url, TEST_DATABASE_URL=url)

    assert "4 passed" in tool("pytest", "-q", "-W", "error")
    assert "No new upgrade operations" in tool("alembic", "check")
    blank_db.query("INSERT INTO orders (id, item, is_shipped) VALUES (7, 'tea', FALSE)")
    arguments = [{"$type": "Order", "value": 7}, {"street": "1 Mill Lane", "country": "GB"}, "express"]
    job_id = blank_db.enqueue("ship", arguments)
    records = list(map(json.loads, tool("pysqlq", "supervise", "--exit-on-complete").splitlines()))
    (shipped,) = [record for record in records if record["logger"] == "shop"]
    assert (shipped["job_id"], shipped["task"], shipped["order"], shipped["country"]) == (job_id, "ship", 7, "GB")
    assert blank_db.job(job_id).result == {"message": "tea is on its way", "days": 1}


def test_the_example_of_shards_runs_through_a_stuck_file(fastapi_tools, tmp_path):
    output = run(fastapi_tools / "python", PROJECT / "examples/shards/run.py", folder=tmp_path)
    before, after = output.split("Now asia is back")
    assert (before.count("Charged"), before.count("Customer 5 must try again")) == (4, 1)
    assert "Charged 500 cents from customer 2, on asia" in after


def test_three_kinds_of_shard_go_on_through_the_crash_of_one(fastapi_tools, databases, tmp_path, site_on):
    site = site_on("")
    shutil.copytree(PROJECT / "examples/shards", site.folder, dirs_exist_ok=True)
    with private_queue("postgres", tmp_path) as lost:
        urls = {"eu": lost.url, "us": databases.create("mariadb"), "asia": databases.create("sqlite")}
        variables = {f"{name.upper()}_URL": url for name, url in urls.items()}
        run(fastapi_tools / "pysqlq", "migrate", folder=site.folder, **variables)
        supervisor = site.launch([fastapi_tools / "pysqlq", "supervise"], **variables).ready(3)
        eu, *others = map(Client, urls.values())
        waiting = eu.enqueue("billing.charge", [0, 500], wait=3600)
        wait_until(lambda: site.run("check", "--local", status=None).returncode == 0)
        lost.server.crash()
        results = [client.enqueue("billing.charge", [1, 500]).wait(60) for client in others]
        assert [result.rpartition(" ")[2] for result in results] == ["us", "asia"]
        run(fastapi_tools / "pysqlq", "check", "--local", folder=site.folder)
        lost.server.start()
        eu.close()
        eu.run_now(waiting)
        assert waiting.wait(60).endswith("on eu")
        assert supervisor.stop() == 0


def test_the_wheel_carries_its_types_and_pages(wheel):
    wanted = {"pysqlq/py.typed", "pysqlq/web/templates/base.html", "pysqlq/web/static/style.css"}
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())


def test_a_missing_extra_gives_its_install_command(wheel, tmp_path):
    bare = install(tmp_path, wheel)
    (tmp_path / "queue.yml").write_text("workers: []")
    for extra, arguments in {
        "postgres": ["status", "--database", "postgresql://127.0.0.1:1/db"],
        "mysql": ["status", "--database", "mysql://127.0.0.1:1/db"],
        "yaml": ["status", "-c", "queue.yml"],
        "web": ["web"],
        "reload": ["supervise", "--reload"],
    }.items():
        (line,) = run(bare, *arguments, folder=tmp_path, status=1).splitlines()
        assert f"pip install 'pysqlq[{extra}]'" in line
