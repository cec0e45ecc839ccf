import logging

import sentry_sdk
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode
from sentry_sdk.integrations.logging import LoggingIntegration

from pysqlq.contrib.opentelemetry import instrument


def test_spans_link_the_enqueue_to_each_run(client):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    instrument(client, provider)
    divide = client.task(lambda n: 1 / n, name="divide", max_attempts=2, retry_in=0)
    with provider.get_tracer("test").start_as_current_span("request"):
        job = divide.using(meta={"tenant": 7}).delay(0)
    client.work_off(raise_errors=False)
    send, request, *runs = spans.get_finished_spans()
    assert (send.name, send.parent.span_id) == ("send divide", request.context.span_id)
    assert [(run.parent.span_id, run.attributes["pysqlq.attempt"], run.status.status_code) for run in runs] == [
        (send.context.span_id, attempt, StatusCode.ERROR) for attempt in (1, 2)
    ]
    assert client.get(job.id).meta["tenant"] == 7


def test_a_jobs_exception_reaches_sentry_through_logging(client):
    events = []

    class Recorder(sentry_sdk.Transport):
        def capture_envelope(self, envelope):
            events.append(envelope.get_event())

    sentry_sdk.init(
        transport=Recorder(),
        integrations=[LoggingIntegration(event_level=logging.ERROR)],
        auto_enabling_integrations=False,
    )
    try:
        client.task(lambda: 1 / 0, name="divide").delay()
        client.work_off(raise_errors=False)
    finally:
        sentry_sdk.get_global_scope().set_client(None)
    assert [event["exception"]["values"][0]["type"] for event in events if event] == ["ZeroDivisionError"]
