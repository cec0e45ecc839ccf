from pysqlq.contrib.gunicorn import on_exit, when_ready  # noqa: F401

wsgi_app = "web:create_app()"
workers = 2
