"""Tasks with typed arguments, async hooks and async loaders. They are apart so that the others need no pydantic."""

import enum
from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel


class Speed(enum.Enum):
    STANDARD = "standard"


class Line(BaseModel):
    item: str
    count: int
    due: date


class Basket(BaseModel):
    number: int
    lines: list[Line]


@dataclass
class Account:
    id: int


async def load_account(number):
    return Account(number)


async def hook(job):
    pass


async def scope(job):
    yield


def declare(client):
    def typed(basket: Basket, speed: Speed):
        pass

    async def awaited(value):
        pass

    client.register_type(Account, load=load_account)
    client.task(typed, name="typed")
    for style, function in (("plain", lambda value: None), ("async", awaited)):
        client.task(function, name=f"{style}_hooked").on("success")(hook)
        client.task(function, name=f"{style}_scoped").around(scope)
