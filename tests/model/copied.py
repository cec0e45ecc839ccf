"""Runs a program in step with the model, and midway stops it, copies the queue, and goes on in the other database."""

from pysqlq.db.moving.transfer import transfer
from tests.model.in_step import InStep
from tests.model.reference import outcomes


class Copied(InStep):
    """places are pairs of a database and its clock. The program moves on to the next one at each stop.

    A stop comes before the notes of the last operation are followed, and while workers still hold their jobs.
    """

    def __init__(self, places, stops):
        super().__init__(*places[0])
        self._places, self._stops = places, stops

    def run(self, program):
        self.moves = self._chances = 0
        self._is_in_operation = False
        self._use(*self._places[0])
        super().run(program)

    def _use(self, db, clock):
        self.db, self.store, self.clock = db, db.store, clock

    def do(self, name, arguments):
        # An enqueue holds on to no worker, and it is in the midst of one that a debounced job is still to be merged.
        self._is_in_operation = name != "enqueue"
        super().do(name, arguments)

    def finish_operation(self):
        self._is_in_operation = False
        super().finish_operation()

    def settle(self):
        if not self._is_in_operation:
            self._chances += 1
            if self._chances in self._stops:
                self._move()
        return super().settle()

    def compare_overruled(self):
        """Rules are compared as text, and a release keeps the source's spelling until it publishes again."""
        if not self.moves:
            super().compare_overruled()

    def _move(self):
        source, model = self.db, self.model
        self.moves += 1
        self._use(*self._places[self.moves % len(self._places)])
        self.reader.let_go()
        self.db.empty()
        self.clock.set(model.now)
        source.query("UPDATE sqlq_processes SET alive_threshold = -1e10")  # They all die, whatever the time.
        transfer(source.link, self.db.link, lambda *_: None)

        if self.db.dialect == "sqlite":
            model.free_key_rows = None
        elif model.free_key_rows is None:
            freed = {(job.task, job.freed_key) for job in model.kept() if job.freed_key}
            model.free_key_rows = {key for key in freed if not model.key_owner(*key)}
        workers = {worker.id: worker for worker in model.workers}
        others = [*model.releases.supervisors, *filter(None, [self.scheduler_id])]
        for process_id in sorted([*workers, *others]):
            if process_id in workers:
                model.workers.remove(workers[process_id])
                outcomes.lose(model, workers[process_id], crashed=True)
            else:
                model.deaths.insert(0, (process_id, 0))
        model.releases.supervisors.clear()
        model.releases.awaited_until.clear()
        self.workers, self.scheduler_id = {}, None
