"""FastAPI with async SQLAlchemy. An order and its job commit together, and the server runs the supervisor."""

import asyncio
import os

from fastapi import FastAPI, HTTPException
from sqlalchemy import text
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine

from pysqlq import Client, JobNotFound
from pysqlq.contrib.asgi import lifespan

URL = os.environ.get("DATABASE_URL", "sqlite+aiosqlite:///app.db")

sessions = async_sessionmaker(create_async_engine(URL))
client = Client(URL)
app = FastAPI(lifespan=lifespan)


@client.task
async def ship(item: str) -> str:
    await asyncio.sleep(0.1)
    return f"{item} is on its way"


@app.post("/orders/{item}")
async def order(item: str):
    async with sessions.begin() as session:
        await session.execute(text("INSERT INTO orders VALUES (:item)"), {"item": item})
        job = await ship.using(connection=session).adelay(item)
        if item == "unicorn":
            raise HTTPException(409, "Out of stock")  # the order and its job are both rolled back
    return {"job": job.id}


@app.get("/jobs/{job_id}")
def job_state(job_id: int):
    try:
        job = client.get(job_id)
    except JobNotFound:
        raise HTTPException(404) from None
    return {"state": job.state, "result": job.result}


async def create_tables() -> None:
    async with sessions.begin() as session:
        await session.execute(text("CREATE TABLE IF NOT EXISTS orders (item VARCHAR(200))"))
    await session.bind.dispose()


if __name__ == "__main__":
    asyncio.run(create_tables())
