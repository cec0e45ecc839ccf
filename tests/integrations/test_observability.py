import logging

import pytest
import sentry_sdk
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode
from sentry_sdk.integrations.logging import LoggingIntegration

from pysqlq import EnqueueError
from pysqlq.contrib.opentelemetry import instrument


@pytest.fixture
def provider():
    return TracerProvider()


@pytest.fixture
def spans(client, provider):
    exporter = InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    instrument(client, provider)
    return exporter


def test_spans_link_the_enqueue_to_each_run(client, provider, spans):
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
    shared = {
        "messaging.system": "pysqlq",
        "messaging.destination.name": "default",
        "messaging.message.id": str(job.id),
    }
    assert dict(send.attributes).items() >= (shared | {"messaging.operation.name": "send"}).items()
    failed = {"messaging.operation.name": "process", "error.type": "ZeroDivisionError"}
    assert dict(runs[0].attributes).items() >= (shared | failed).items() and "error.type" not in send.attributes


def test_a_failed_enqueue_shows_in_its_span_whoever_refused_it(client, spans):
    task = client.task(lambda n: None, name="task")
    for enqueue in (
        lambda: task.delay(),
        lambda: task.using(max_attempts=-1).delay(1),
        lambda: client.enqueue_all([task.using(max_attempts=-1).job(1)]),
    ):
        spans.clear()
        with pytest.raises(EnqueueError):
            enqueue()
        (span,) = spans.get_finished_spans()
        assert (span.name, span.status.status_code) == ("send task", StatusCode.ERROR)
        assert span.attributes["error.type"].endswith("EnqueueError")
    spans.clear()
    ids = client.enqueue_all(task.job(n) for n in range(3))
    assert [int(span.attributes["messaging.message.id"]) for span in spans.get_finished_spans()] == ids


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
