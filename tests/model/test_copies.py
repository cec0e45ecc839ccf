"""Random programs that are copied from one dialect to another as they run. It takes the options of test_programs.py."""

import random
from contextlib import ExitStack

import pytest

from tests.model.clock import Clock
from tests.model.copied import Copied
from tests.model.programs import generate
from tests.model.test_programs import FAILURES, LENGTH, describe, seeds

STOPS = 3


@pytest.fixture
def places(pytestconfig, databases):
    """A queue of each kind, or two if only one kind is being tested."""
    kinds = pytestconfig.getoption("databases").split(",")
    with ExitStack() as cleanup:
        found = [cleanup.enter_context(databases.empty_queue(kind)) for kind in kinds]
        if len(found) == 1:
            found.append(cleanup.enter_context(databases.empty_queue("sqlite", in_own_file=True)))
        yield [(db, Clock(db)) for db in found]


def test_a_program_goes_on_in_a_copy_with_the_same_results(places, pytestconfig):
    for seed in (seed for part in (0, 1) for seed in seeds(pytestconfig, part, share=0.25)):
        chance, program = random.Random(seed), generate(seed, LENGTH)
        route, stops = chance.sample(places, len(places)), sorted(chance.sample(range(10, LENGTH), STOPS))
        runner = Copied(route, stops)
        try:
            runner.run(program)
        except FAILURES as error:
            kinds = [db.kind for db, _ in route]
            error.add_note(f"{describe(seed, program)}\nIt went round {kinds} at {stops}, and was on {runner.db.kind}.")
            raise
        assert runner.moves == STOPS
