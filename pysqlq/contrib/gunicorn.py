"""In gunicorn.conf.py: from pysqlq.contrib.gunicorn import on_exit, when_ready"""

from pysqlq.contrib.embedded import EmbeddedSupervisor

_supervisor = EmbeddedSupervisor()


def when_ready(_server: object) -> None:
    _supervisor.start()


def on_exit(_server: object) -> None:
    _supervisor.stop()
