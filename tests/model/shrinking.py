"""Cuts a program that fails down to the part that matters."""

import time

# An option that needs another can only go together with it.
OPTIONS = [
    ("batch",),
    ("after", "when"),
    ("concurrency_key", "concurrency_limit"),
    ("order_key", "order_on_failure"),
    ("debounce_key", "max_wait"),
    ("unique_key", "mark_absorbed"),
    ("fair_key",),
    ("expires_in",),
    ("wait",),
    ("priority",),
]


def shrink(program, fails, seconds):
    """Returns the smallest program that it finds in this time for which fails(program) is true."""
    deadline, before = time.monotonic() + seconds, None
    while program != before:
        before, size = program, max(len(program) // 2, 1)
        while size:
            for start in reversed(range(0, len(program), size)):
                shorter = program[:start] + program[start + size :]
                if time.monotonic() < deadline and fails(shorter):
                    program = shorter
            size //= 2
        for index in range(len(program)):
            while time.monotonic() < deadline:
                tries = ([*program[:index], each, *program[index + 1 :]] for each in _simpler(*program[index]))
                if not (simpler := next(filter(fails, tries), None)):
                    break
                program = simpler
    return program


def _simpler(name, arguments):
    for key, value in arguments.items():
        if isinstance(value, list):
            for index in range(len(value)):
                yield name, arguments | {key: value[:index] + value[index + 1 :]}
    groups = arguments.get("groups", [])
    for index, group in enumerate(groups):
        plainer = [{key: group[key] for key in group if key not in names} for names in OPTIONS if names[0] in group]
        for each in plainer + [group | {"numbers": group["numbers"][1:]}] * (len(group["numbers"]) > 1):
            yield name, arguments | {"groups": [*groups[:index], each, *groups[index + 1 :]]}
