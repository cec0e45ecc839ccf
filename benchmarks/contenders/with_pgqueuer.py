import asyncio
import json
import time

import asyncpg
import probe
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager


async def main():
    queries = Queries(AsyncpgDriver(await asyncpg.connect(probe.URL)))
    started = time.perf_counter()
    if probe.ACTION == "install":
        await queries.install()
    elif probe.ACTION == "single":
        for number in range(probe.JOBS):
            await queries.enqueue("job", b"%d" % number)
    elif probe.ACTION == "trickle":
        for gap in probe.gaps():
            await asyncio.sleep(gap)
            await queries.enqueue("job", b"%r" % time.time())
    elif probe.ACTION == "bulk":
        await queries.enqueue(["job"] * probe.JOBS, [b"%d" % n for n in range(probe.JOBS)], [0] * probe.JOBS)
    else:
        manager = QueueManager(queries)

        @manager.entrypoint("job")
        async def job(claimed):
            probe.record(json.loads(claimed.payload))

        await manager.run(batch_size=1000)
    print(time.perf_counter() - started)


uvloop.run(main())
