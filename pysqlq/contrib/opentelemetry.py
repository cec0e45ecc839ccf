"""OpenTelemetry spans for enqueueing and running, joined through the job's meta."""

import functools
from collections.abc import Iterator

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from pysqlq.client import Client, parts_of
from pysqlq.execution.context import RunningJob
from pysqlq.execution.outcomes import headline
from pysqlq.tasks.pending import PendingJob


def instrument(client: Client, tracer_provider: trace.TracerProvider | None = None) -> None:
    tracer = trace.get_tracer("pysqlq", tracer_provider=tracer_provider)
    # This one leaves out baggage, which could outgrow meta and fail the enqueue.
    propagator = TraceContextTextMapPropagator()

    def start_sending(task: str, queue: object = None) -> trace.Span:
        attributes = _attributes("send", task, queue)
        return tracer.start_span(f"send {task}", kind=trace.SpanKind.PRODUCER, attributes=attributes)

    parts_of(client).registry.refusal_observers.append(lambda task, error: _end_sending(start_sending(task), error))

    @client.on("enqueue")
    def trace_enqueue(job: PendingJob) -> None:
        span = start_sending(job.task, job.options.get("queue") or client.settings.default_queue_name)
        if span.is_recording():
            job.watchers = [*(job.watchers or ()), functools.partial(_end_sending, span)]
        carrier: dict[str, str] = {}
        propagator.inject(carrier, trace.set_span_in_context(span))
        if carrier:
            job.options["meta"] = job.options.get("meta", {}) | carrier

    @client.around
    def trace_run(job: RunningJob) -> Iterator[None]:
        if job.claim.needs_keys:  # The job was claimed only to compute its keys, and is not being run.
            yield
            return
        attributes = _attributes("process", job.task, job.queue)
        attributes |= {"messaging.message.id": str(job.id), "pysqlq.attempt": job.attempt}
        parent = propagator.extract({name: value for name, value in job.meta.items() if isinstance(value, str)})
        with tracer.start_as_current_span(
            f"process {job.task}",
            parent,
            trace.SpanKind.CONSUMER,
            attributes,
            record_exception=False,  # It would miss a timeout, which is no Exception.
            set_status_on_exception=False,
        ) as span:
            try:
                yield
            except BaseException as error:
                _mark_failed(span, error)
                raise


def _attributes(operation: str, task: str, queue: object) -> dict[str, str | int]:
    attributes: dict[str, str | int] = {
        "messaging.system": "pysqlq",
        "messaging.operation.name": operation,
        "messaging.operation.type": operation,
        "pysqlq.task": task,
    }
    return attributes | ({"messaging.destination.name": queue} if isinstance(queue, str) else {})


def _end_sending(span: trace.Span, ending: int | BaseException) -> None:
    if isinstance(ending, BaseException):
        _mark_failed(span, ending)
    else:
        span.set_attribute("messaging.message.id", str(ending))
    span.end()


def _mark_failed(span: trace.Span, error: BaseException) -> None:
    summary = headline(error)
    span.set_attribute("error.type", summary.partition(":")[0])
    span.set_status(trace.StatusCode.ERROR, summary)
    span.record_exception(error)
