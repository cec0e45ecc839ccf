"""Refuses a process that gevent or eventlet has patched in a way that pysqlq's own threads can't work under."""

import sys

from pysqlq.config import Settings
from pysqlq.db.url import parse_url
from pysqlq.errors import ConfigError

# For each library: the module that patches, its function that says what it has patched, and the patches that harm.
# A green thread stops whenever a job or a driver blocks, and with it the heartbeats.
_HARMFUL = {
    "gevent": ("gevent.monkey", "is_module_patched", ("threading",)),
    "eventlet": ("eventlet.patcher", "is_monkey_patched", ("thread", "select")),
}


def refuse_green_threads(settings: Settings) -> None:
    # PyMySQL uses Python's sockets. A green one belongs to one thread, but pooled connections pass between threads.
    sockets = ("socket",) if parse_url(settings.database).dialect == "mysql" else ()
    for library, (module, is_patched, names) in _HARMFUL.items():
        for name in (*names, *sockets) if module in sys.modules else ():
            if getattr(sys.modules[module], is_patched)(name):
                raise ConfigError(
                    f"{library} has patched the module {name}, and pysqlq's workers can't run under that; "
                    "patch in your web server's entry point, and not in a module that the app imports"
                )
