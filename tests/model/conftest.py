import pytest

from tests.model.clock import Clock


@pytest.fixture
def clock(db):
    return Clock(db)
