"""FastAPI with async SQLAlchemy. An order and its job commit together, and the server runs the supervisor."""

from fastapi import FastAPI, HTTPException
from jobs import Address, Speed, client, ship
from tables import Order, sessions

from pysqlq import JobNotFound
from pysqlq.contrib.asgi import lifespan

app = FastAPI(lifespan=lifespan)


@app.post("/orders/{item}")
async def place_order(item: str, to: Address | None = None, speed: Speed = Speed.STANDARD):
    async with sessions.begin() as session:
        session.add(order := Order(item=item))
        await session.flush()  # This gives the order its id.
        job = await ship.using(connection=session).adelay(order, to, speed)
        if item == "unicorn":
            raise HTTPException(409, "Out of stock")  # The order and its job are both rolled back.
    return {"job": job.id}


@app.get("/jobs/{job_id}")
async def job_state(job_id: int):
    try:
        job = await client.aget(job_id)
    except JobNotFound:
        raise HTTPException(404) from None
    return {"state": job.state, "result": job.result}
