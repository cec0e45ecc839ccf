"""The faults that are known and not yet fixed.

Each has a test in `test_known_faults.py`, which is expected to fail on the dialects given here. On those, the random
programs guard against it. To find a guard, search for the fault's name. Deleting an entry makes its test an ordinary
one, and has the programs check for the right outcome. `--model-unguarded` does the latter for all.
"""

ALL = ("sqlite", "postgres", "mysql")

KNOWN_FAULTS = {
    "circle of waits": ALL,
    "held order holds its batch": ALL,
    "freed slot wakes one lane": ALL,
    "debounced retry runs stale arguments": ALL,
    "gates ignore fair keys": ALL,
    "fair keys hide a queue's oldest job": ALL,
    "claim skips jobs among fair keys": ALL,
}


def guards_for(dialect):
    return frozenset(name for name, dialects in KNOWN_FAULTS.items() if dialect in dialects)
