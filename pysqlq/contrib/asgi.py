"""FastAPI(lifespan=lifespan), or `async with lifespan():` inside a lifespan of your own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pysqlq.errors import require_posix


@asynccontextmanager
async def lifespan(_app: object = None) -> AsyncIterator[None]:
    require_posix()
    from pysqlq.contrib.embedded import EmbeddedSupervisor  # An app that is only tested can be imported anywhere.

    supervisor = EmbeddedSupervisor()
    supervisor.start()
    try:
        yield
    finally:
        await asyncio.to_thread(supervisor.stop)
