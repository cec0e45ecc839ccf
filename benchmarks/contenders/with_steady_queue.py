from urllib.parse import urlsplit

import django
import probe
from django.conf import settings
from django.core.management import call_command
from django.tasks import task

url = urlsplit(probe.URL)
database = {
    "NAME": url.path[1:],
    "USER": url.username,
    "PASSWORD": url.password,
    "HOST": url.hostname,
    "PORT": url.port,
}
settings.configure(
    INSTALLED_APPS=["steady_queue"],
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "CONN_MAX_AGE": None, **database}},
    TASKS={"default": {"BACKEND": "steady_queue.backend.SteadyQueueBackend"}},
)
django.setup()


@task
def job(value):
    probe.record(value)


probe.act(
    lambda: call_command("migrate", verbosity=0),
    job.enqueue,
    lambda values: list(map(job.enqueue, values)),
    lambda: call_command("steady_queue"),
)
