"""A task whose arguments are a row, a pydantic model and an enum."""

import enum
import logging

from pydantic import BaseModel
from sqlalchemy import update
from tables import URL, Order, engine, sessions

from pysqlq import Backoff, Client

log = logging.getLogger("shop")
client = Client(URL)


class Speed(enum.Enum):
    STANDARD = "standard"
    EXPRESS = "express"


class Address(BaseModel):
    street: str
    country: str


class Receipt(BaseModel):
    message: str
    days: int


async def load_order(order_id: int) -> Order | None:
    async with sessions() as session:
        return await session.get(Order, order_id)


client.register_type(Order, load=load_order)  # A job stores the id, and gets the row as it is when it runs.


@client.task(retry_in=Backoff("2 seconds", max="1 hour"))
async def ship(order: Order, to: Address | None, speed: Speed) -> Receipt:
    async with sessions.begin() as session:
        await session.execute(update(Order).where(Order.id == order.id).values(is_shipped=True))
    log.info("shipped", extra={"order": order.id, "country": to and to.country})
    return Receipt(message=f"{order.item} is on its way", days=1 if speed is Speed.EXPRESS else 5)


@client.on_worker_stop
async def close_connections() -> None:
    await engine.dispose()
