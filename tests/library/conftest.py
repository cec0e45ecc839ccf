import pytest

from pysqlq import Client


@pytest.fixture
def local(tmp_path):
    """For behaviour in which the database plays no part."""
    made = Client(f"sqlite:///{tmp_path}/jobs.db")
    yield made
    made.close()
