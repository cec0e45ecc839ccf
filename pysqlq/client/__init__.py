"""The application's one object: it declares tasks, enqueues jobs and manages them."""

from pysqlq.client.declaring import Declaring
from pysqlq.client.operating import Operating
from pysqlq.client.working_off import WorkingOff


class Client(Declaring, Operating, WorkingOff):
    """Connects on first use. Safe across threads and fork."""
