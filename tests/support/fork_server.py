"""A program that imports what every command needs, once, and then forks a process for each command that it is sent.

Its standard input is a socket. A request is the command's arguments, folder and environment, with its three streams.
There are two answers: the process's id, and then its exit status.
"""

import gc
import importlib
import json
import os
import runpy
import socket
import struct
import sys

# None of these reads the folder or the environment as it is imported. The modules that do are left to each command.
PRELOADED = ["pysqlq", "click", "croniter", "psycopg", "pymysql"]
LONGEST_REQUEST = 2**20


def serve():
    """Returns only in a forked process, which then ends as any Python program does."""
    requests = socket.socket(fileno=os.dup(0))
    while True:
        request, streams, _, _ = socket.recv_fds(requests, LONGEST_REQUEST, 3)
        if not request:
            sys.exit()
        pid = os.fork()
        for number, stream in enumerate(streams):
            if not pid:
                os.dup2(stream, number)
            os.close(stream)
        if not pid:
            requests.close()
            return json.loads(request)
        requests.send(struct.pack("i", pid))
        requests.send(struct.pack("i", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))


if __name__ == "__main__":
    del sys.path[0]
    for name in PRELOADED:
        importlib.import_module(name)
    gc.freeze()
    arguments, folder, environment = serve()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, os.getcwd())
    sys.argv[1:] = arguments
    runpy.run_module("pysqlq", run_name="__main__", alter_sys=True)
