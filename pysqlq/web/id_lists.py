"""The ids that a confirmation has counted travel in its form, so that it changes those jobs and no others."""

import base64
import itertools
import operator
import zlib
from collections.abc import Sequence

from flask import abort

from pysqlq.values.records import MAX_ID

LARGEST_FORM = 1_000_000  # Common proxies take no larger a request.
_MOST_IDS = 2_000_000


def pack(ids: Sequence[int]) -> tuple[str, int]:
    """As many of the sorted ids as fit a form, and their number. The gaps between them compress well."""
    ids = ids[:_MOST_IDS]
    gaps = " ".join(map(str, map(operator.sub, ids, [0, *ids])))
    packed = base64.urlsafe_b64encode(zlib.compress(gaps.encode())).decode()
    return (packed, len(ids)) if len(packed) < 0.9 * LARGEST_FORM else pack(ids[: len(ids) // 2])


def unpack(packed: str) -> list[int]:
    inflater = zlib.decompressobj()
    try:
        gaps = list(map(int, inflater.decompress(base64.urlsafe_b64decode(packed), 8 * _MOST_IDS).split()))
    except (ValueError, zlib.error):
        gaps = []
    if not gaps or not inflater.eof or min(gaps) < 1 or sum(gaps) > MAX_ID:
        abort(400, "The form's list of jobs is damaged. Go back, and reload the page.")
    return list(itertools.accumulate(gaps))
