import json
import os
import re
from pathlib import Path

import pytest

from pysqlq import Client, ConfigError
from pysqlq.client import parts_of
from pysqlq.config import load_settings
from pysqlq.tasks.recurring import load_recurring


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYSQLQ_ENV", "production")
    (tmp_path / "config").mkdir()

    def load(queue="", recurring="", **environment):
        Path("config/queue.yml").write_text(queue)
        Path("config/recurring.yml").write_text(recurring)
        for variable, value in environment.items():
            monkeypatch.setenv(variable, value)
        return load_settings({}, supervising=True)

    return load


def with_command(command):
    return f"production:\n  tidy:\n    command: {json.dumps(command)}\n    schedule: every hour\n"


def definitions_of(settings):
    parts = parts_of(Client())
    parts.connections.use_settings(settings)
    return load_recurring(parts.enqueuer, parts.registry)[0]


@pytest.mark.parametrize(
    "command",
    [
        "SolidQueue::Job.clear_finished_in_batches",
        "::SolidQueue::Job.clear_finished_in_batches(batch_size: 50, finished_before: (2 * 7).days.ago);",
        "SolidQueue::Job.clear_finished_in_batches batch_size: 50,\n  sleep_between_batches: 1\n",
        "SolidQueue::Job.clear_finished_in_batches if defined?(SolidQueue)",
        "SolidQueue::Job.clear_finished_in_batches(batch_size: <%= Tuning.size %>)",
        "SolidQueue::Job.finished\n  .where('created_at < ?', 2.days.ago)\n  .delete_all",
        "SolidQueue::Job.where('finished_at < ?', 1.week.ago).in_batches.destroy_all",
        "SolidQueue::Batch.clear_finished_in_batches; SolidQueue::Process.prune",
        "SolidQueue::RecurringExecution.clear_in_batches",
        "SolidQueue::Semaphore.expired.delete_all",
    ],
)
def test_housekeeping_is_passed_over_with_a_note(load, command):
    settings = load(recurring=with_command(command))
    assert settings.recurring == {}
    (note,) = settings.notes
    assert note.startswith('config/recurring.yml: recurring task "tidy" is passed over, as ')


def test_housekeeping_is_recognised_in_any_place_and_whatever_its_schedule(load):
    entry = "{class: 'SolidQueue::RecurringJob', args: 'SolidQueue::Job.clear_finished_in_batches', schedule: often}"
    settings = load(queue=f"dispatchers:\n  - recurring_tasks:\n      tidy: {entry}")
    assert settings.recurring == {}
    assert "clear_finished_jobs_after" in settings.notes[0]


@pytest.mark.parametrize(
    "command",
    [
        "Basket.stale.delete_all",
        "Billing::Run.call(late: true)",
        "puts 'hello'",
        "SolidQueue::Job.clear_finished_in_batches; Basket.sweep",
        "SolidQueue::Job.clear_finished_in_batches(batch_size: 5) && Basket.sweep",
        "SolidQueue::Job.where(finished_at: nil).delete_all",
        "SolidQueue::FailedExecution.delete_all",
    ],
)
def test_other_ruby_is_refused_with_what_to_write(load, command):
    settings = load(recurring=with_command(command))
    with pytest.raises(ConfigError, match=r'recurring task "tidy": .* like Ruby.*command: "module:function"'):
        definitions_of(settings)


@pytest.mark.parametrize("command", ["os:getpd", "no_such_module:run", "Shop:run"])
def test_a_mistaken_python_name_is_not_called_ruby(load, command):
    with pytest.raises(ConfigError, match="must be a callable"):
        definitions_of(load(recurring=with_command(command)))


@pytest.mark.parametrize(
    ("listed", "served"),
    [
        ("a,solid_queue_recurring,b", "a,solid_queue_recurring,recurring,b"),
        ("solid_queue*,*", "solid_queue*,recurring,*"),
        ("solid_queue_recurring,a,recurring", "solid_queue_recurring,a,recurring"),
        ("recurring", "recurring"),
        ("*", "*"),
        ("a,solid", "a,solid"),
        ("s*", "s*"),
    ],
)
def test_a_worker_for_solid_queues_commands_serves_ours(load, listed, served):
    settings = load(f"workers:\n  - queues: {listed}\n", with_command("os:getpid"))
    assert ",".join(settings.workers[0].queues) == served
    assert json.loads(definitions_of(settings)[0].options)["queue"] == "recurring"


@pytest.mark.parametrize(
    "layout",
    [
        "dispatchers: [{batch_size: 9, recurring_tasks: ENTRIES}, {recurring_tasks: ENTRIES}]",
        "recurring_tasks: ENTRIES",
        "recurring: ENTRIES",
        "scheduler: {dynamic_tasks_enabled: true, polling_interval: 2, recurring_tasks: ENTRIES}",
        "scheduler: ENTRIES",
    ],
)
@pytest.mark.parametrize("section", ["", "production:\n  "])
def test_recurring_entries_inside_queue_yml(load, section, layout):
    entries = "{mail: {class: Mail, args: ['7', {to: x}], queue: low, priority: '3', schedule: at noon}}"
    settings = load(section + layout.replace("ENTRIES", entries), with_command("os:getpid"))
    mail = settings.recurring["mail"]
    assert (mail.task, mail.args, mail.kwargs, mail.queue, mail.priority) == ("Mail", ("7",), {"to": "x"}, "low", 3)
    assert (list(settings.recurring), settings.notes) == (["mail", "tidy"], ())


def test_quoted_numbers_are_for_files(load):
    quoted = """
    max_attempts: "4"
    default_queue_name: "7"
    queue_attributes: {mail: {priority: "-2"}}
    workers: [{threads: "5", polling_interval: '0.5', fibers: "20"}]
    dispatchers: [{batch_size: "10", concurrency_maintenance: "false", batch_maintenance: true}]
    """
    settings = load(quoted)
    assert settings == load(re.sub(r"""(?!"7")["']([-\w.]+)["']""", r"\1", quoted))
    assert (settings.workers[0].async_jobs, settings.default_queue_name) == (20, "7")
    with pytest.raises(ConfigError, match="whole number"):
        Client(max_attempts="4")


@pytest.mark.parametrize("mistake", ["pool: 5", "workers: [{threads: <%= Etc.count %>}]", "app: <%= ENV['UNSET'] %>"])
def test_a_mistake_stops_only_its_own_environment(load, mistake):
    text = f"production:\n  max_attempts: 2\nstaging:\n  {mistake}\n"
    settings = load(text)
    assert settings.max_attempts == 2
    (note,) = settings.notes
    with pytest.raises(ConfigError, match=r"\[staging\]") as refusal:
        load(text, PYSQLQ_ENV="staging")
    assert note.endswith(str(refusal.value).removeprefix("config/queue.yml: "))


@pytest.mark.parametrize(
    ("queue", "recurring", "message"),
    [
        ("base: &base\n  pool: 5\nproduction:\n  <<: *base", "", 'unknown key "pool"'),
        ("scheduler: {polling: 1}", "", 'scheduler: unknown key "polling"'),
        ("recurring_tasks: [a]", "", "recurring_tasks must be a table"),
        ("recurring: {a: {class: A}}\nrecurring_tasks: {a: {class: B}}", "", 'two different .* named "a"'),
        ("workers: [{threads: '2.5'}]", "", "threads must be a whole number"),
        ("database: <%= secret %>", "", "line 1 has Ruby code"),
        ("# <% x %>\n\n<% if true %>", "", "line 3 has Ruby code"),
        ("", "production:\n  a: {class: A, schedule: at noon, queu: b}", 'did you mean "queue"'),
        ("", "a: {class: A, schedule: at noon, time_zone: CET}", "zone goes at the end of the schedule"),
        ("production: {}\nworker:", "", 'did you mean "workers"'),
        ("", "production:\n  a: {class: A}", "must have a schedule"),
        ("", "production: <%= entries %>", "line 1 has Ruby code"),
        ("", "production: [a]", r"\[production\] must be a table"),
    ],
)
def test_a_mistake_in_what_is_used_is_refused(load, queue, recurring, message):
    with pytest.raises(ConfigError, match=message):
        load(queue, recurring)


def test_templates_and_other_environments_are_no_entries(load):
    queue = "worker_defaults: &w {threads: 2}\nnames: &n [a]\nproduction:\n  workers: [{<<: *w, queues: *n}]"
    recurring = """
low: &low
  queue: low
nightly: &nightly {class: A, schedule: at 2am}
test: []
staging: {queue: low, b: {class: B, schedule: often}}
production:
  emptied:
  task: {<<: [*low, *nightly]}
"""
    settings = load(queue, recurring)
    assert (settings.workers[0].threads, settings.workers[0].queues, settings.notes) == (2, ("a",), ())
    assert [(name, entry.queue) for name, entry in settings.recurring.items()] == [("task", "low")]


def test_the_name_of_a_rails_database_is_no_url(load):
    settings = load("production:\n  database: jobs")
    assert settings.database is None
    assert 'database "jobs" is passed over' in settings.notes[0]


@pytest.mark.parametrize(
    "code",
    [
        'ENV.fetch("N", 4)',
        "ENV.fetch('N', '4').to_i",
        'ENV.fetch "N", 4',
        'ENV.fetch("N") { 4 }',
        'ENV.fetch("UNSET") { ENV.fetch("N", 4) }.to_i',
        'ENV.fetch("UNSET", ENV.fetch("N", 4))',
        'Integer(ENV.fetch("N", 4))',
        '(ENV["N"].presence || 4).to_i',
        'ENV["UNSET"]&.to_i || ENV["N"] || 4',
    ],
)
def test_a_variable_with_a_default(load, code):
    text = f"max_attempts: <%= {code} %>\ndefault_queue_name: <%= Rails.env %>_mail"
    assert (load(text).max_attempts, load(text, N="6").max_attempts) == (4, 6)
    assert load(text).default_queue_name == "production_mail"


def test_processes_may_follow_the_number_of_processors(load):
    text = 'workers:\n  - processes: <%= Integer(ENV.fetch("N") { Etc.nprocessors }) %>'
    assert load(text).workers[0].processes == os.cpu_count()


def test_yaml_is_read_as_ruby_reads_it(load):
    queue = "a: &same\n  max_attempts: 1\nb: &same\n  :workers:\n    - queues: :mail\nreview:\nproduction: *same"
    recurring = "a:\n  class: A\n  command:\n  schedule: at noon\n  args:\n    - :all\n    - ':text'\n    - :size: 2"
    settings = load(queue, recurring)
    assert (settings.workers[0].queues, settings.max_attempts) == (("mail",), 25)
    assert (settings.recurring["a"].args, settings.recurring["a"].kwargs) == (("all", ":text"), {"size": 2})


def test_a_note_says_when_only_other_environments_have_entries(load):
    settings = load(recurring=with_command("os:getpid"), PYSQLQ_ENV="development")
    assert settings.recurring == {}
    assert "no recurring tasks for development, only for production" in settings.notes[0]
    assert load(recurring=with_command("os:getpid") + "development:\n").notes == ()
