"""Runs the random programs, in step with the model and as races.

To run them for longer: pytest tests/model/test_programs.py --model-seed 1000 --model-seconds 600 --timeout 0
To run one seed again:  pytest tests/model/test_programs.py --model-seed 1234 --model-examples 1
To run a program that a failure has printed, paste it into a test, as the argument of InStep(db, clock).run.
"""

import itertools
import time
import traceback
from pathlib import Path

import pytest

from tests.model.in_step import InStep
from tests.model.programs import generate
from tests.model.racing import Racing
from tests.model.shrinking import shrink

LENGTH = 80
PARTS = 2  # Each part has seeds of its own, so that they can run side by side.
SHRINKING_SECONDS = 60
FAILURES = (Exception, pytest.fail.Exception)


def pytest_generate_tests(metafunc):
    metafunc.parametrize("part", range(min(PARTS, metafunc.config.getoption("model_examples"))))


def seeds(config, part, share):
    first, seconds = config.getoption("model_seed") + part, config.getoption("model_seconds")
    if seconds:
        deadline = time.monotonic() + seconds / PARTS
        return itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(first, PARTS))
    return range(first, first + max(int(config.getoption("model_examples") * share) - part, 1), PARTS)


def describe(seed, program):
    return "\n".join([f"The seed was {seed}, and the program:", "[", *(f"    {each}," for each in program), "]"])


def place_of(error):
    """The innermost line of this package that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    return [(each.filename, each.lineno) for each in frames if Path(__file__).parent in Path(each.filename).parents][-1]


def test_the_database_agrees_with_the_model(db, clock, pytestconfig, part):
    runner = InStep(db, clock)

    def fails_at(place, program):
        try:
            runner.run(program)
        except FAILURES as error:
            return place_of(error) == place
        return False

    for seed in seeds(pytestconfig, part, share=1):
        program = generate(seed, LENGTH)
        try:
            runner.run(program)
        except FAILURES as error:
            place = place_of(error)
            shortest = shrink(program, lambda each, place=place: fails_at(place, each), SHRINKING_SECONDS)
            error.add_note(describe(seed, shortest) + "\nIt has been shortened, and fails at the same line.")
            raise


def test_a_race_keeps_every_promise(db, clock, pytestconfig, part):
    runner = Racing(db, clock)
    for seed in seeds(pytestconfig, part, share=0.5):
        program = generate(seed, LENGTH)
        try:
            runner.run(program)
        except FAILURES as error:
            error.add_note(describe(seed, program) + "\nA race may need many runs to fail again.")
            raise
