"""Uneven pauses, so that processes which started together don't call the database together."""

import random

# Drawing from the module's own generator would change the numbers of a job that has seeded it.
_chance = random.Random()


def jittered(seconds: float, least_share: float) -> float:
    return seconds * _chance.uniform(least_share, 1)
