"""OpenTelemetry spans for enqueueing and running, joined through the job's meta."""

from collections.abc import Iterator

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from pysqlq.client import Client
from pysqlq.execution.context import RunningJob
from pysqlq.tasks.pending import PendingJob


def instrument(client: Client, tracer_provider: trace.TracerProvider | None = None) -> None:
    tracer = trace.get_tracer("pysqlq", tracer_provider=tracer_provider)
    # This one leaves out baggage, which could outgrow meta and fail the enqueue.
    propagator = TraceContextTextMapPropagator()

    @client.on("enqueue")
    def mark_enqueue(job: PendingJob) -> None:
        attributes = {"messaging.system": "pysqlq", "messaging.operation.type": "send"}
        with tracer.start_as_current_span(f"send {job.task}", kind=trace.SpanKind.PRODUCER, attributes=attributes):
            carrier: dict[str, str] = {}
            propagator.inject(carrier)
        if carrier:
            job.options["meta"] = job.options.get("meta", {}) | carrier

    @client.around
    def trace_run(job: RunningJob) -> Iterator[None]:
        if job.claim.needs_keys:  # The job was claimed only to compute its keys, and is not being run.
            yield
            return
        attributes: dict[str, str | int] = {
            "messaging.system": "pysqlq",
            "messaging.operation.type": "process",
            "messaging.destination.name": job.queue,
            "messaging.message.id": str(job.id),
            "pysqlq.attempt": job.attempt,
        }
        parent = propagator.extract({name: value for name, value in job.meta.items() if isinstance(value, str)})
        with tracer.start_as_current_span(f"process {job.task}", parent, trace.SpanKind.CONSUMER, attributes):
            yield
