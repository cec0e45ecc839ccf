import pytest

from tests.model.clock import Clock
from tests.model.faults import KNOWN_FAULTS


@pytest.fixture
def clock(db):
    return Clock(db)


@pytest.fixture
def known_fault(request, db):
    """Call it just before the check that the fault breaks, so that no earlier failure is taken for the fault."""

    def expect(name, raises=AssertionError):
        if db.dialect in KNOWN_FAULTS.get(name, ()):
            request.applymarker(pytest.mark.xfail(reason=name, strict=True, raises=raises))

    return expect
