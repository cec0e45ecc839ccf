"""The dashboard, for a project's URLconf: path("queue/", include("pysqlq.contrib.django.urls"))."""

from django.core.exceptions import ImproperlyConfigured
from django.db import connections, transaction
from django.urls import path

from pysqlq.errors import ConfigError, import_extra

try:
    _view = import_extra("pysqlq.contrib.django.dashboard", "web").dashboard
except ConfigError as error:
    raise ImproperlyConfigured(f"pysqlq's dashboard can't be served: {error}") from None

# Under ATOMIC_REQUESTS, a page would hold SQLite's write lock, and a bulk change would keep its jobs locked to the end.
for _alias in connections:
    _view = transaction.non_atomic_requests(_alias)(_view)

app_name = "pysqlq"
urlpatterns = [path("", _view, name="dashboard"), path("<path:page>", _view, name="dashboard")]
