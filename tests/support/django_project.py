import sys

from pysqlq.db.url import parse_url

ENGINES = {"postgres": "postgresql", "mysql": "mysql", "sqlite": "sqlite3"}


def database_entry(text):
    """A URL as an entry of DATABASES."""
    url = parse_url(text)
    entry = {"ENGINE": f"django.db.backends.{ENGINES[url.dialect]}", "NAME": url.database}
    if url.host:
        entry |= {"USER": url.user, "PASSWORD": url.password, "HOST": url.host, "PORT": url.port}
        entry["TEST"] = {"NAME": url.database}  # the user may not create another
    return entry


def manage(site, *arguments):
    process = site.launch([sys.executable, "manage.py", *arguments])
    assert process.wait() == 0, process.log
    return process.log
