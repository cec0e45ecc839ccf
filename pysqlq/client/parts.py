"""What a client is made of. The commands, the processes and the integrations use these parts directly."""

from pysqlq.client.connections import Connections
from pysqlq.client.declaring import Declarer
from pysqlq.client.enqueueing.batches import Batches
from pysqlq.client.enqueueing.enqueuer import Enqueuer
from pysqlq.client.enqueueing.own_types import register_own_types
from pysqlq.client.managing.changing import Changer
from pysqlq.client.managing.draining import Drainer
from pysqlq.client.managing.finding import Finder
from pysqlq.client.managing.jobs import JobManager
from pysqlq.client.managing.overrides import Overrides
from pysqlq.client.managing.results import Results
from pysqlq.client.managing.schedules import ScheduleManager
from pysqlq.client.publishing import Publisher
from pysqlq.client.running.inline import InlineRunner
from pysqlq.client.running.working_off import Runner
from pysqlq.tasks.registry import Registry


class Parts:
    def __init__(self, connections: Connections, client: object) -> None:
        self.connections = connections
        self.registry = Registry(client)
        self.jobs = JobManager(connections)
        self.drainer = Drainer(connections)
        self.overrides = Overrides(self.registry, connections, self.jobs)
        self.finder = Finder(self.registry, connections)
        self.changer = Changer(connections, self.finder, self.jobs.follow_up)
        self.results = Results(self.registry, connections)
        inline = InlineRunner(self.registry, connections, lambda batch_id: self.batches.get(batch_id))
        self.enqueuer = Enqueuer(self.registry, connections, self.results, inline)
        self.batches: Batches = Batches(self.enqueuer, self.jobs)
        register_own_types(self.batches)
        self.declarer = Declarer(self.registry, self.enqueuer)
        self.publisher = Publisher(self.registry, connections)
        self.runner = Runner(self.registry, connections, self.enqueuer, self.publisher, self.batches.get)
        self.schedules = ScheduleManager(self.registry, connections)
