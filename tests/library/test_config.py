from pathlib import Path

import pytest

from pysqlq import Client, ConfigError
from pysqlq.config import load_settings
from pysqlq.db.url import parse_url


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").mkdir()

    def load(content, name="pysqlq.toml", **environment):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        for variable, value in environment.items():
            monkeypatch.setenv(variable, value)
        return load_settings({}, supervising=True)

    return load


@pytest.mark.parametrize(
    ("text", "workers", "dispatchers"),
    [
        ("", 1, 1),
        ("[[workers]]", 1, 1),
        ("[[dispatchers]]", 0, 1),
        ("dispatchers = []", 1, 0),
        ("[workers]\nthreads = 2", 1, 1),
    ],
)
def test_which_processes_run(load, text, workers, dispatchers):
    settings = load(text)
    assert (len(settings.workers_to_run), len(settings.dispatchers_to_run)) == (workers, dispatchers)


def test_an_environments_section_overrides(load):
    text = 'max_attempts = 2\nshutdown_timeout = "2 minutes"\n'
    text += "[production]\nmax_attempts = 9\n[[production.workers]]\nthreads = 8"
    assert load(text).max_attempts == 2
    settings = load(text, PYSQLQ_ENV="production")
    assert (settings.max_attempts, settings.shutdown_timeout, settings.workers[0].threads) == (9, 120, 8)
    with pytest.raises(ConfigError, match='did you mean "production"'):
        load(text, PYSQLQ_ENV="prod")


def test_code_beats_the_environment_which_beats_the_file(load, tmp_path, monkeypatch):
    load('database = "sqlite:///file.db"', "config/q.toml", PYSQLQ_CONFIG="config/q.toml")
    assert parse_url(Client().settings.database).database == str(tmp_path / "config" / "file.db")
    monkeypatch.setenv("PYSQLQ_DATABASE_URL", "sqlite:///environment.db")
    assert parse_url(Client().settings.database).database == str(tmp_path / "environment.db")
    assert parse_url(Client().configure("sqlite:///code.db").settings.database).database == str(tmp_path / "code.db")


def test_a_file_saved_on_windows_reads_like_a_clean_one(load):
    assert load(b"\xef\xbb\xbfmax_attempts = 3\r\n[[workers]]\r\nthreads = 2 \r\n") == load(
        "max_attempts=3\n[[workers]]\nthreads=2"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("shutdown_timout = 1", 'unknown key "shutdown_timout"; did you mean "shutdown_timeout"'),
        ("[worker]\nthreads = 1", 'did you mean "workers"'),
        ("[[workers]]\nthread = 1", 'workers: unknown key "thread"; did you mean "threads"'),
        ("[[workers]]\nthreads = 0", "threads must be a whole number from 1"),
        ("[[workers]]\nmin_priority = 2\nmax_priority = 1", "no job could run"),
        ("[staging]\nmax_attempt = 1", r"\[staging\]: unknown key"),
        ("shutdown_timeout = nan", "must be a number of seconds"),
        ("time_zone = 'Europe/Pariss'", "Europe/Paris"),
        ("[recurring.a]\ntask = 't'\nschedule = 'often'", "\"a\": schedule: the schedule 'often'"),
        ("[recurring.a]\nschedule = '@daily'", "either a task or a command"),
        ("a = ", "not valid TOML"),
        ("\nmax_attempts =\xa02", "line 2 has a no-break space"),
        ("a = 1".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named(load, content, message):
    with pytest.raises(ConfigError, match=f"pysqlq.toml.*{message}"):
        load(content)


QUEUE_YML = """
default: &default
  dispatchers:
    - polling_interval: 2
      batch_size: 100
  workers:
    - queues: urgent, low*
      threads: 4
      processes: <%= ENV.fetch("JOB_CONCURRENCY", 1) %>
development:
  <<: *default
production:
  <<: *default
"""
RECURRING_YML = """
production:
  one: {class: Cleanup, args: 7, schedule: every hour}
  mapping: {class: Cleanup, args: {days: 3}, schedule: every hour, priority: 2}
  mixed: {class: Cleanup, args: [1, 2, {days: 3}], schedule: every hour}
"""


def test_solid_queues_files_read_into_the_same_settings(load):
    load(RECURRING_YML, "config/recurring.yml")
    assert load(QUEUE_YML, "config/queue.yml").recurring == {}
    settings = load(QUEUE_YML, "config/queue.yml", PYSQLQ_ENV="production", JOB_CONCURRENCY="3")
    (worker,), (dispatcher,) = settings.workers, settings.dispatchers
    assert (worker.queues, worker.threads, worker.processes, dispatcher.batch_size) == (("urgent", "low*"), 4, 3, 100)
    assert [(entry.task, entry.args, entry.kwargs) for entry in settings.recurring.values()] == [
        ("Cleanup", (7,), {}),
        ("Cleanup", (), {"days": 3}),
        ("Cleanup", (1, 2), {"days": 3}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("workers: <%= system('x') %>", "line 1 has Ruby code"),
        ("database: 'mysql://u:hunter2@h/d\n  - x", "not valid YAML"),
        ("a: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("production:\n  workers: []", "--env"),
    ],
)
def test_yaml_that_cannot_be_honoured_is_refused(load, text, message):
    with pytest.raises(ConfigError, match=message) as caught:
        load(text, "config/queue.yml")
    assert "hunter2" not in str(caught.value)


def test_urls():
    url = parse_url("postgresql+psycopg://me:p%40ss@[::1]:6432/my%20db?sslmode=require")
    assert (url.dialect, url.user, url.password, url.host, url.port, url.database) == (
        "postgres",
        "me",
        "p@ss",
        "::1",
        6432,
        "my db",
    )
    assert "p@ss" not in f"{url} {url!r}"
    assert parse_url("mariadb://h/d").dialect == "mysql"
    assert parse_url("sqlite:////var/q.db").database == "/var/q.db"


@pytest.mark.parametrize(
    "url",
    [
        None,
        "redis://u:hunter2@h",
        "mysql://u:hunter2/x@h/d",
        "mysql://u:12#hunter2@h/d",
        "sqlite://",
        "sqlite:///:memory:",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(ConfigError) as caught:
        parse_url(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "rest",
    [
        "db/shop&password=hunter2",
        "db/shop?password=a&hunter2",
        "db/shop?sslmode=require?password=hunter2",
        "db/shop?password:hunter2",
    ],
)
def test_a_password_in_the_wrong_part_of_a_url_is_not_quoted(rest):
    with pytest.raises(ConfigError, match="malformed") as refusal:
        parse_url(f"postgresql://{rest}")
    assert "hunter2" not in str(refusal.value)
