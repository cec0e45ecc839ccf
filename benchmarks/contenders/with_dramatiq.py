import signal

import dramatiq
import probe
from dramatiq.brokers.redis import RedisBroker

broker = RedisBroker(url=probe.URL)


@dramatiq.actor(broker=broker)
def job(value):
    probe.record(value)


def work():
    dramatiq.Worker(broker).start()
    signal.pause()


probe.act(lambda: None, job.send, lambda values: [job.send(value) for value in values], work)
