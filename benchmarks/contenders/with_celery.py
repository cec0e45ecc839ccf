import probe
from celery import Celery

app = Celery(broker=probe.URL)


@app.task(name="job")
def job(value):
    probe.record(value)


def work():
    app.worker_main(["worker", "--pool", "solo", "--without-mingle"])


probe.act(lambda: None, job.delay, lambda values: [job.delay(value) for value in values], work)
