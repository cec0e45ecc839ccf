"""FastAPI(lifespan=lifespan), or `async with lifespan():` inside a lifespan of your own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pysqlq.contrib.embedded import EmbeddedSupervisor


@asynccontextmanager
async def lifespan(_app: object = None) -> AsyncIterator[None]:
    supervisor = EmbeddedSupervisor()
    supervisor.start()
    try:
        yield
    finally:
        await asyncio.to_thread(supervisor.stop)
