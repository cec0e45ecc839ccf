"""Where the processes' records go, and what they carry, whatever the application does to logging."""

import json
import logging
import sys
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, build_opener

import pytest

from pysqlq.runtime.log_formats import JsonFormatter, TextFormatter
from tests.support.database import wait_until
from tests.support.proxy import Proxy
from tests.web.browser import serve

APP = """
import asyncio, logging, logging.config, warnings
log = logging.getLogger("shop")

def to_file(format="%(name)s: %(message)s"):
    logging.config.dictConfig({
        "version": 1,
        "formatters": {"own": {"format": format}},
        "handlers": {"file": {"class": "logging.FileHandler", "filename": "own.log", "formatter": "own"}},
        "root": {"handlers": ["file"], "level": "INFO"},
        "loggers": {"shop": {}},
    })

def without_handlers():
    logging.config.dictConfig({"version": 1, "root": {"level": "INFO"}})

def from_ini():
    logging.config.fileConfig("logging.ini")

@client.task(max_attempts=1)
def charge(configure=None):
    if configure:
        globals()[configure]()
    raise ValueError("card declined")

@client.task(queue="mail")
def chatty(text):
    log.info("plain %s", text, extra={"order": 7})
    log.info("own task", extra={"task": "mine"})
    warnings.warn("careful")

@client.task
async def chatty_async():
    await asyncio.to_thread(log.info, "from a helper thread")
"""
INI = """
[loggers]
keys = root
[handlers]
keys = console
[formatters]
keys =
[logger_root]
level = WARNING
handlers = console
[handler_console]
class = StreamHandler
"""


def enqueue(site, task, *args):
    client = site.client()
    try:
        return client.enqueue(task, list(args), queue="mail").id
    finally:
        client.close()


def own_log(site):
    path = site.folder / "own.log"
    return path.read_text() if path.exists() else ""


@pytest.mark.parametrize(
    ("code", "in_job"),
    [
        ("logging.config.dictConfig({'version': 1})", None),
        ("from_ini()", None),
        ("client.on_start(without_handlers); client.on_worker_start(without_handlers)", None),
        ("client.on_worker_start(lambda: logging.root.addHandler(logging.StreamHandler()))", None),
        ("", "without_handlers"),
        ("", "from_ini"),
    ],
)
@pytest.mark.no_dispatcher
def test_a_failure_is_logged_once_however_logging_is_configured(local_site, code, in_job):
    local_site.write("logging.ini", INI)
    local_site.extend_app(APP + code)
    enqueue(local_site, "charge", in_job)
    log = local_site.drain().log
    assert log.count("failed for good: ValueError: card declined") == 1 and "Traceback" in log, log


def test_every_process_reaches_the_apps_handler_in_a_format_that_names_the_job(local_site):
    local_site.extend_app(APP + "to_file('%(job_id)d %(task)s %(queue)s %(attempt)d %(message)s'); log.info('loaded')")
    local_site.configure(silence_polling=False, recurring={"tick": {"task": "nothing", "schedule": "every second"}})
    plain, other = enqueue(local_site, "chatty", "hello"), enqueue(local_site, "chatty_async")
    supervisor = local_site.supervise()
    expected = [
        "0 - - 0 loaded",
        "0 - - 0 polled: 0 jobs were due",
        '0 - - 0 recurring task "tick": job',
        f"{plain} chatty mail 1 plain hello",
        f"{plain} mine mail 1 own task",
        f"{plain} chatty mail 1 job {plain} (chatty) finished",
        f"{other} chatty_async mail 1 from a helper thread",
    ]
    wait_until(lambda: all(line in own_log(local_site) for line in expected))
    supervisor.stop()
    assert "Logging error" not in supervisor.log and "polled" not in supervisor.log


def test_relayed_records_follow_the_level_and_a_start_hooks_handler(local_site):
    local_site.extend_app(APP + "client.on_start(to_file)")
    local_site.configure(silence_polling=False, workers=[])
    supervisor = local_site.supervise()
    wait_until(lambda: "pysqlq: polled: 0 jobs were due" in own_log(local_site))
    supervisor.stop()
    local_site.configure(silence_polling=False)
    assert local_site.drain("--log-level", "warning").log == ""


@pytest.mark.parametrize(
    ("code", "flags"), [("", []), ("logging.basicConfig(level='INFO', stream=sys.stdout)", ["--single-process"])]
)
def test_under_json_every_line_is_json(local_site, code, flags):
    local_site.extend_app(APP + code)
    local_site.configure(log_format="json", silence_polling=False)
    text = "a\nb\x1b[2J é"
    chatty, failing = enqueue(local_site, "chatty", text), enqueue(local_site, "charge")
    supervisor = local_site.supervise(*flags)
    for awaited in ("were due", "card declined", "careful"):
        supervisor.wait_for_log(awaited)
    supervisor.stop()
    records = [json.loads(line) for line in supervisor.log.splitlines()]

    def one(words):
        return next(record for record in records if words in record["message"])

    in_job = {"job_id": chatty, "task": "chatty", "queue": "mail", "attempt": 1}
    assert one("plain").items() >= (in_job | {"message": f"plain {text}", "logger": "shop", "order": 7}).items()
    assert one("careful").items() >= in_job.items()
    assert (one("failed for good")["job_id"], one("failed for good")["level"]) == (failing, "ERROR")
    assert one("failed for good")["exception"].endswith("ValueError: card declined")
    assert one("were due").keys() == {"time", "level", "logger", "process", "pid", "message"}
    assert (one("were due")["process"], one("were due")["pid"] == supervisor.pid) == (
        ("supervisor", True) if flags else ("dispatcher", False)
    )


def test_json_keeps_a_record_whatever_its_extra_holds():
    class Unprintable:
        def __repr__(self):
            raise RuntimeError

    loop = []
    loop.append(loop)
    extra = {"nan": float("nan"), "loop": loop, "keys": {(1, 2): 3}, "odd": Unprintable(), "level": 9, "fine": [1]}
    record = logging.makeLogRecord({"msg": "\ud800", "levelname": "INFO", "created": 1.5, **extra})
    found = json.loads(JsonFormatter("worker").format(record).encode("ascii"))
    assert "Unprintable object" in found["odd"]
    expected = {"nan": "nan", "loop": "[[...]]", "keys": "{(1, 2): 3}", "level": "INFO", "extra_level": 9, "fine": [1]}
    assert found.items() >= (expected | {"time": "1970-01-01T00:00:01.500Z", "message": "\ud800"}).items()


def test_text_names_the_job_and_lets_no_value_forge_a_line():
    record = logging.makeLogRecord({"msg": "a\x1b", "job_id": 4, "task": "t", "queue": "q\nforged", "attempt": 2})
    record.levelname = "INFO"
    assert TextFormatter("worker").format(record).endswith("[job_id=4 task=t queue=q\n    forged attempt=2] a\\x1b")


def test_records_name_the_job_under_work_off(local_site):
    local_site.extend_app(APP)
    local_site.write(
        "run.py",
        """from pysqlq.runtime.app import load_app
client = load_app("app:client")
import app
app.to_file("%(job_id)s %(task)s %(message)s")
app.chatty.delay("hello")
client.work_off()
app.log.info("done")
""",
    )
    run = local_site.launch([sys.executable, "run.py"])
    assert run.wait() == 0, run.log
    assert own_log(local_site).splitlines() == ["1 chatty plain hello", "1 mine own task", "0 - done"]


@pytest.mark.no_dispatcher
def test_a_logger_with_a_console_of_its_own_is_not_printed_twice(local_site):
    local_site.extend_app(f"{APP}\nlog.addHandler(logging.StreamHandler())")
    local_site.run("enqueue", "chatty", '["once"]')
    log = local_site.drain().log
    assert (log.count("plain once"), log.count("(chatty) finished")) == (1, 1)


@pytest.mark.slow
@pytest.mark.only("postgres")
def test_the_dashboard_logs_in_the_configured_format(db, site_on):
    with closing(Proxy(db.url)) as proxy:
        site = site_on(proxy.url)
        site.configure(log_format="json", database_timeout=2)
        server, link = serve(site)
    with pytest.raises(HTTPError, match="503") as refusal:
        build_opener(HTTPCookieProcessor).open(link)
    refusal.value.close()
    assert json.loads(server.log.splitlines()[-1]).items() >= {"process": "web", "level": "WARNING"}.items()
