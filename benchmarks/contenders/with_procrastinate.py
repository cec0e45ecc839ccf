import probe
import procrastinate

app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=probe.URL))


@app.task(name="job")
async def job(value):
    probe.record(value)


def enqueue_all(values):
    job.batch_defer(*({"value": value} for value in values))


if probe.ACTION == "work":
    app.run_worker(concurrency=10)
else:
    with app.open():
        probe.act(app.schema_manager.apply_schema, lambda value: job.defer(value=value), enqueue_all, None)
