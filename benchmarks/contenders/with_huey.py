import probe
from huey import SqliteHuey
from huey.contrib.sql_huey import SqlHuey

on_sqlite = probe.URL.startswith("sqlite")
huey = (
    SqliteHuey(filename=probe.URL.removeprefix("sqlite:///"), fsync=True) if on_sqlite else SqlHuey(database=probe.URL)
)


@huey.task(name="job")
def job(value):
    probe.record(value)


def work():
    huey.create_consumer(workers=1 if on_sqlite else 4, periodic=False).run()


probe.act(lambda: None, job, job.map, work)
