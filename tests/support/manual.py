"""Where the docs and the examples are read from. PYSQLQ_TEST_MANUAL names a copy of an earlier release's."""

import os
import re
from pathlib import Path

PROJECT = Path(__file__).parents[2]
MANUAL = Path(os.environ.get("PYSQLQ_TEST_MANUAL", PROJECT))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (MANUAL / page).read_text(), re.DOTALL)
