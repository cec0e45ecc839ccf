"""A program that does the imports that commands share, once, and then forks a process for each command it is sent.

Its standard input is a socket. A request has Python's arguments, a folder, an environment, three streams, and a pipe
for two answers: the process's id, and then its exit status.
"""

import gc
import importlib
import json
import os
import runpy
import socket
import struct
import sys
from contextlib import suppress

PRELOADED = ["pysqlq.runtime.worker.worker", "pysqlq.runtime.scheduler", "click", "croniter", "psycopg", "pymysql"]
LONGEST_REQUEST = 2**20


def serve():
    """Returns only in a command's process, which then ends as any Python program does."""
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


if __name__ == "__main__":
    del sys.path[0]
    for name in PRELOADED:
        importlib.import_module(name)
    assert "pysqlq.runtime.app" not in sys.modules, "it notes the current folder, so each command must import it"
    gc.freeze()
    arguments, folder, environment = serve()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, os.getcwd())
    if arguments[0] == "-m":
        sys.argv[:] = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv[:] = arguments
        runpy.run_path(os.path.abspath(arguments[0]), run_name="__main__")
