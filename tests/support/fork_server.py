"""A program that does the imports that commands share, once, and then forks a process for each command it is sent.

Its standard input is a socket. A request has Python's arguments, a folder, an environment, the shortcuts that it
may take, three streams, and a pipe for two answers: the process's id, and then its exit status.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import socket
import struct
import sys
from contextlib import suppress

import nursery

DIALECTS = ["sqlite", "postgres", "mysql"]
FOR_ANY_RELEASE = ["pysqlq", "click", "croniter", "psycopg", "pymysql"]
FOR_THIS_RELEASE = [*FOR_ANY_RELEASE, "multiprocessing", *(f"pysqlq.db.{dialect}" for dialect in DIALECTS)]
FOR_THIS_RELEASE += [f"pysqlq.runtime.{name}" for name in "worker.worker scheduler dispatcher log_relay logs".split()]
OF_DJANGO = "core.management db.models db.migrations.executor contrib.admin contrib.staticfiles.finders test".split()
PRELOADED = {
    "earlier": FOR_ANY_RELEASE,
    "pysqlq": FOR_THIS_RELEASE,
    "django": [*FOR_THIS_RELEASE, *(f"django.{name}" for name in OF_DJANGO)],
}
LONGEST_REQUEST = 2**20


def preload(sort):
    for name in PRELOADED[sort]:
        importlib.import_module(name)
    assert "pysqlq.runtime.app" not in sys.modules, "it notes the current folder, so each command must import it"
    if sort != "earlier":
        read_the_sql()


def read_the_sql():
    """Each process does this once, and keeps the results."""
    from pysqlq.db import scripts
    from pysqlq.db.install import sources

    for dialect in DIALECTS:
        sources.parts(dialect)
        sources.migration_steps(dialect)
        sources.routines(dialect)
        for file in scripts.files(dialect):
            scripts.statements(dialect, file)


def serve():
    """Returns only in a command's process."""
    with socket.socket(fileno=os.dup(0)) as requests:
        while True:
            request, descriptors, _, _ = socket.recv_fds(requests, LONGEST_REQUEST, 4)
            if not request:
                sys.exit()
            if not os.fork():
                break
            for descriptor in descriptors:
                os.close(descriptor)
            with suppress(ChildProcessError):
                os.waitpid(-1, os.WNOHANG)
    become_the_command(*descriptors)
    return json.loads(request)


def become_the_command(*descriptors):
    """This forks once more, and the parent stays behind to report the exit status."""
    *streams, answers = descriptors
    pid = os.fork()
    for number, stream in enumerate(streams):
        if not pid:
            os.dup2(stream, number)
        os.close(stream)
    if pid:
        with suppress(BrokenPipeError):
            os.write(answers, struct.pack("i", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
        os._exit(0)
    os.setsid()
    os.write(answers, struct.pack("i", os.getpid()))
    os.close(answers)


def run(arguments):
    """Returns what the program gave to sys.exit."""
    sys.path.insert(0, os.getcwd())
    try:
        if arguments[0] == "-m":
            sys.argv[:] = arguments[1:]
            runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        else:
            sys.argv[:] = arguments
            runpy.run_path(os.path.abspath(arguments[0]), run_name="__main__")
    except SystemExit as ending:
        return ending.code or 0
    return 0


def skip_teardown(statuses):
    """All that is left is to free the modules, which in a fork copies most of its memory."""
    if statuses:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(*statuses)


if __name__ == "__main__":
    del sys.path[0]
    atexit.register(skip_teardown, early_status := [])  # As the first exit handler, it runs last.
    preload(sys.argv[1])
    gc.freeze()
    arguments, folder, environment, shortcuts = serve()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    if shortcuts and "supervise" in arguments and "--single-process" not in arguments and sys.platform == "linux":
        nursery.rename([sys.executable, *arguments])
        arguments = nursery.open_nursery(shortcuts) or arguments
    status = run(arguments)
    if "teardown" in shortcuts and isinstance(status, int):
        early_status.append(status)
    sys.exit(status)
