"""Random programs that mix every feature, run on each database in two ways.

programs.py   makes a program from a seed.
in_step.py    runs it on one connection, and compares the database with the model in reference/ after each operation.
racing.py     runs it on six connections at once, and promises.py checks what they saw.
closing.py    ends it either way: nothing may wait for ever, and no row may be left.

To add an operation, give it a method and a weight in `programs.Generator`, a rule in reference/, and a method of the
same name in each runner. `racing.actor_of` says whose it is.
"""

import pytest

pytest.register_assert_rewrite(
    *(f"{__name__}.{name}" for name in ("closing", "in_step", "promises", "racing", "reference"))
)
