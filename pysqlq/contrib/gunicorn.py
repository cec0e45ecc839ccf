"""In gunicorn.conf.py: from pysqlq.contrib.gunicorn import on_exit, when_ready"""

import os
import pwd
from contextlib import suppress
from typing import Any

from pysqlq.contrib.embedded import EmbeddedSupervisor, Identity

_supervisor = EmbeddedSupervisor()


def when_ready(server: Any) -> None:
    _supervisor.start(_workers_identity(server.cfg))
    set_up = server.setup

    def set_up_and_replace_supervisor(application: object) -> None:
        set_up(application)
        _supervisor.replace(_workers_identity(server.cfg))

    # The master calls this at each HUP. The hook on_reload would work only for configurations that import it too.
    server.setup = set_up_and_replace_supervisor


def on_exit(_server: object) -> None:
    _supervisor.stop()


def _workers_identity(config: Any) -> Identity:
    """The hooks run in the master, which stays root. Gunicorn's umask is for its own files, not for its workers."""
    # The master takes on that umask for a moment at each fork, and a supervisor started just then would inherit it.
    os.umask(umask := os.umask(0o077))
    identity = Identity(umask=umask)
    if config.uid and config.uid != os.getuid():
        identity["user"] = config.uid
    if config.gid and config.gid != os.getgid():
        identity["group"] = config.gid
    if config.initgroups and config.gid and os.geteuid() == 0:
        with suppress(KeyError):  # A user that is only a number is in no groups.
            identity["extra_groups"] = os.getgrouplist(pwd.getpwuid(config.uid).pw_name, config.gid)
    return identity
